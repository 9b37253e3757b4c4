/* Spends its time where unwinding is hardest: in prologues, epilogues, PLT stubs and the vDSO,
 * below a realigned frame of variable size, below a signal handler. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static long (*volatile small_function)(long);

KEEP long small(long seed) {
    sink = atoi("1") + rand_r((unsigned *)&seed);
    return sink + seed;
}

KEEP void realigned(int size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = alloca(size);
    struct timespec now;
    for (int i = 0; i < 4; i++)
        aligned[i] = variable[i] = small_function(i);
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink = aligned[0] + variable[0];
}

KEEP void handler(int number) {
    while (clock() < CLOCKS_PER_SEC / 5)
        for (int i = 0; i < 2000; i++)
            realigned(number + i % 64);
}

KEEP void interrupted(void) {
    raise(SIGUSR1);
    sink++;
}

int main(void) {
    small_function = small;
    signal(SIGUSR1, handler);
    interrupted();
    return 0;
}
