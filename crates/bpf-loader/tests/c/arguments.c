// Sums what the prologue passes.
#include "common.h"

u64 sums[4];

SEC(SECTION) int sum(void *ctx, int err, long a, long b, long c) {
#ifdef STRING
    char text[16];
    c = read_user_string(text, sizeof text, (void *)c);
#endif
    __sync_fetch_and_add(&sums[0], err);
    __sync_fetch_and_add(&sums[1], a);
    __sync_fetch_and_add(&sums[2], b);
    __sync_fetch_and_add(&sums[3], c);
    return 1;
}
