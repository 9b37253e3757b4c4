// Spends its time in the vDSO.

#include <time.h>

int main(void) {
    struct timespec now;
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int i = 0; i < 10000; i++) {
            time(NULL);
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    return 0;
}
