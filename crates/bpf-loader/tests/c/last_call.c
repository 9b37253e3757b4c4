// Its section ends with a call, of a function that the compiler is told never returns.
#include "common.h"

static __attribute__((noinline, noreturn)) void finish(void) {
    for (;;)
        __asm__ volatile("");
}

SEC(SECTION) int ends_with_a_call(void *ctx) { finish(); }
