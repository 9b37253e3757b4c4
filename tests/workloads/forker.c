/* Calls hit 40 times, in turn in a child that then ends and in the parent. It stays on one CPU, so
 * that the kernel switches straight from one to the other. */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void hit(void) { __asm__ volatile(""); }

int main(void) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    for (int round = 0; round < 20; round++) {
        if (fork() == 0) {
            hit();
            _exit(0);
        }
        wait(NULL);
        hit();
    }
    return 0;
}
