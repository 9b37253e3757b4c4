/* The program that the manual's examples speak of. It works for a fifth of a second, or with
 * `serve N` for N seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;

KEEP void parse(unsigned long len) {
    for (unsigned long i = 0; i < len; i++)
        sink += i;
}

KEEP void db_query(void) { parse(1000000); }

KEEP void flush(void) { nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); }

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    double end = seconds() + (argc > 2 && !strcmp(argv[1], "serve") ? atoi(argv[2]) : 0.2);
    do {
        db_query();
        flush();
    } while (seconds() < end);
    return puts("done") < 0;
}
