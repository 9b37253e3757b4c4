// Runs the children "first" and "second", one after the other, both as process 5000. It needs a PID
// namespace of its own.

#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void run(const char *name) {
    pid_t number = 5000;
    struct clone_args args = {
        .exit_signal = SIGCHLD,
        .set_tid = (uintptr_t)&number,
        .set_tid_size = 1,
    };
    // The child has its name from birth, so it has no samples under another.
    prctl(PR_SET_NAME, name);
    long child = syscall(SYS_clone3, &args, sizeof args);
    if (child < 0) {
        perror("clone3");
        exit(1);
    }
    if (child == 0) {
        while (clock() < CLOCKS_PER_SEC / 20)
            for (volatile int i = 0; i < 100000; i++) {}
        _exit(0);
    }
    wait(NULL);
}

int main(void) {
    run("first");
    run("second");
    return 0;
}
