// Three processes share one CPU: "hog" and "bully" spin, and "victim" works a little each time that
// their parent, "driver", writes to its pipe. Prints the victim's ID and its /proc/PID/schedstat, which
// is read when it is a zombie and so covers its whole life.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 40
#define WORK_NANOSECONDS 8000000

static long long cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static pid_t start(const char *name) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
    }
    return child;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    int requests[2], replies[2];
    if (sched_setaffinity(0, sizeof one, &one) || pipe(requests) || pipe(replies)) return 1;
    prctl(PR_SET_NAME, "driver");

    pid_t rivals[2];
    for (int i = 0; i < 2; i++) {
        if ((rivals[i] = start(i ? "bully" : "hog")) == 0)
            for (;;) {}
    }
    char byte = 0;
    pid_t victim = start("victim");
    for (int round = 0; round < ROUNDS; round++) {
        if (victim == 0) {
            if (read(requests[0], &byte, 1) != 1) return 1;
            for (long long end = cpu_time() + WORK_NANOSECONDS; cpu_time() < end;) {
                // Each reading of the clock is an event.
                for (volatile int i = 0; i < 100000; i++) {}
            }
            if (write(replies[1], &byte, 1) != 1) return 1;
        } else {
            if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1) return 1;
            usleep(1000);
        }
    }
    if (victim == 0) return 0;

    siginfo_t ended;
    waitid(P_PID, victim, &ended, WEXITED | WNOWAIT);
    for (int i = 0; i < 2; i++) {
        kill(rivals[i], SIGKILL);
        waitpid(rivals[i], NULL, 0);
    }
    // A zombie runs on for a moment.
    usleep(100000);
    char path[64], line[128];
    snprintf(path, sizeof path, "/proc/%d/schedstat", victim);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file)) return 1;
    printf("%d %s", victim, line);
    return 0;
}
