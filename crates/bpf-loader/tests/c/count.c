// Counts its hits in a global variable, through a function that is not inlined.
#include "common.h"

u64 hits;
const volatile u64 step = 1;
const volatile int result = 0;
const char bpf_metadata_author[] = "Ada";
u32 _version SEC("version") = 0x60100;
#ifdef BUILD_ID
char build_id[] SEC("buildid") = BUILD_ID;
#endif

static __attribute__((noinline)) void add(u64 amount) { __sync_fetch_and_add(&hits, amount); }

SEC(SECTION) int count_with_a_long_name(u64 *ctx) {
#ifdef SYSTEM_CALL
    if (ctx[1] != SYSTEM_CALL)
        return 0;
#endif
    add(step);
#ifdef TYPED
    return 0;
#else
    return result;
#endif
}

#ifdef SECOND
SEC(SECOND) int second(void *ctx) { return 1; }
#endif
