// Uses a map's value without checking that there is one.
#include "common.h"

u32 hash[4] SEC("maps") = {1, 4, 8, 1};

SEC(SECTION) int careless(void *ctx) {
    u32 key = 0;
    return *(u64 *)lookup(&hash, &key);
}
