// Adds 1, 2 and 3 to three maps at each hit. Without WORDS they are in libbpf's style.
#include "common.h"

#ifdef WORDS
// The seventh word was once `numa_node`.
#define MAP(name, kind) LINKAGE u32 name[WORDS] SEC("maps") = {kind, 4, 8, 3, TAIL}
#else
#define MAP(name, kind) \
    LINKAGE struct { NUMBER(type, kind); u32 *key; u64 *value; NUMBER(max_entries, 3); } name SEC(".maps")
#endif
MAP(hash, 1);
MAP(array, 2);
MAP(per_cpu, 6);

static __attribute__((always_inline)) void add(void *map, u64 amount) {
    u32 key = 2;
    u64 zero = 0;
    update(map, &key, &zero, 1);
    u64 *value = lookup(map, &key);
    if (value)
        __sync_fetch_and_add(value, amount);
}

SEC(SECTION) int count(void *ctx) {
    add(&hash, 1);
    add(&array, 2);
    add(&per_cpu, 3);
    return 1;
}
