/* Stands for a server that runs until it is killed. It prints "ready", and then stops itself.
 *
 *   (no argument)   answers requests, and rests between them. After SIGUSR1 each also costs a
 *                   call of check_quota, which takes three times as long, until SIGUSR2.
 *   busy            the same, with no rest
 *   brief           one request, without stopping
 *   spawn N MICROS  runs N brief copies of itself, with such a pause after each, and prints "done"
 *   churn MICROS    the same without end, and every hundredth copy is a new file
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile sig_atomic_t is_slow;
static volatile unsigned long total;

static inline __attribute__((always_inline)) void spin(unsigned long turns) {
    for (unsigned long turn = 0; turn < turns; turn++) total += turn;
}

KEEP static void parse_request(unsigned long turns) { spin(turns); }
KEEP static void check_quota(unsigned long turns) { spin(3 * turns); }

KEEP static void answer(unsigned long turns) {
    parse_request(turns);
    if (is_slow) check_quota(turns);
    total++;
}

KEEP static void rest(void) {
    usleep(8000);
    total++;
}

static void set_speed(int number) { is_slow = number == SIGUSR1; }

static void run_brief(const char *program) {
    pid_t child = vfork();
    if (child == 0) {
        execl(program, program, "brief", NULL);
        _exit(1);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) exit(1);
}

/* A program with no build ID is known by its contents, so a number at its end makes another. */
static void run_new_file(const char *program, unsigned long number) {
    char name[32];
    snprintf(name, sizeof name, "./copy-%lu", number);
    int from = open(program, O_RDONLY), to = open(name, O_WRONLY | O_CREAT | O_EXCL, 0700);
    if (sendfile(to, from, NULL, 1 << 24) < 0 || write(to, &number, sizeof number) < 0) exit(1);
    close(from);
    close(to);
    run_brief(name);
    unlink(name);
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    if (!strcmp(mode, "brief")) {
        answer(count > 2 ? atol(words[2]) : 100000);
        return 0;
    }
    signal(SIGUSR1, set_speed);
    signal(SIGUSR2, set_speed);
    setlinebuf(stdout);
    puts("ready");
    raise(SIGSTOP);
    if (!strcmp(mode, "spawn")) {
        for (long left = atol(words[2]); left > 0; left--) {
            run_brief(words[0]);
            if (atol(words[3]) > 0) usleep(atol(words[3]));
        }
        puts("done");
    }
    for (unsigned long number = 0; !strcmp(mode, "churn"); number++) {
        if (number % 100 == 0) run_new_file(words[0], number);
        else run_brief(words[0]);
        usleep(atol(words[2]));
    }
    for (;;) {
        answer(2000000);
        if (strcmp(mode, "busy")) rest();
    }
}
