// Adds an external variable at each hit.
#include "common.h"

extern _Bool NAME __attribute__((section(".kconfig")));
u64 hits;
const char bpf_metadata_author[] = "Ada";

SEC(SECTION) int add(void *ctx) {
    __sync_fetch_and_add(&hits, NAME);
    return 1;
}
