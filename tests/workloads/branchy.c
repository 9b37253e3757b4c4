// branchy [ROUNDS]: takes every kind of branch, within itself and into the C library and back.
// A round is about 4,000 instructions, and the default is 20.
#include <stdlib.h>

#define COUNT 16

static unsigned seed = 1;
static volatile unsigned total;

__attribute__((noinline)) unsigned next_random(void) {
    seed = seed * 1103515245 + 12345;
    return seed >> 16;
}

__attribute__((noinline)) void on_odd(unsigned value) {
    total += value;
}

__attribute__((noinline)) void on_even(unsigned value) {
    total ^= value;
}

__attribute__((noinline)) void on_rare(unsigned value) {
    total -= value;
}

// No predictor can guess the first condition, and any can guess the second.
__attribute__((noinline)) void classify(unsigned value) {
    if (value & 1)
        on_odd(value);
    else
        on_even(value);
    if (value % 32 == 0)
        on_rare(value);
}

__attribute__((noinline)) int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static inline void count_down(unsigned from) {
    while (from--)
        total++;
}

__attribute__((noinline)) void play_round(void) {
    int values[COUNT];
    for (int index = 0; index < COUNT; index++) {
        values[index] = next_random();
        classify(values[index]);
        count_down(values[index] % 16);
    }
    qsort(values, COUNT, sizeof *values, compare);
}

int main(int argc, char **argv) {
    for (int rounds = argc > 1 ? atoi(argv[1]) : 20; rounds > 0; rounds--)
        play_round();
    return 0;
}
