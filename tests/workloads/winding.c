// winding [PART...]: takes every kind of path that an instruction trace must follow, in few enough
// instructions to single-step. The parts:
//   calls     direct and indirect calls, a jump table, deep recursion, and string instructions
//   library   calls into the C library, and back out of it
//   signals   a handler that returns, one that steps over a fault, and one that jumps away
//   longjmp   leaves several frames at once
//   threads   three threads beside the first
//   vdso      asks the vDSO for the time
//   ptwrite   writes 1 to 6 to the trace. Only stepper.c can run this on most CPUs.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static volatile unsigned sink;
static sigjmp_buf escape;

KEPT static unsigned twice(unsigned value) { return 2 * value; }
KEPT static unsigned halve(unsigned value) { return value / 2; }

KEPT static unsigned choose(unsigned value) {
    switch (value % 7) {
    case 0: return twice(value) + 1;
    case 1: return value ^ 0x55;
    case 2: return halve(value) + 3;
    case 3: return value * 5;
    case 4: return value + sink;
    case 5: return value >> 3;
    default: return ~value;
    }
}

KEPT static void descend(unsigned depth, int jumps_out) {
    if (depth) descend(depth - 1, jumps_out);
    else if (jumps_out) siglongjmp(escape, 1);
    sink++;
}

KEPT static unsigned collatz(unsigned value) {
    unsigned steps = 0;
    for (; value != 1; steps++) {
        if (value % 2) value = 3 * value + 1;
        else value /= 2, sink++;
    }
    return steps;
}

KEPT static void calls(void) {
    static unsigned (*const volatile functions[])(unsigned) = {twice, halve, choose};
    for (unsigned turn = 0; turn < 60; turn++) sink += functions[turn % 3](turn);
    sink += collatz(27);
    // A CPU remembers 64 calls.
    descend(80, 0);

    char buffer[20], *next = buffer;
    size_t left = sizeof buffer;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(left) : "a"(0) : "memory");
    // A call to the next instruction is not remembered, as it never returns.
    __asm__ volatile("sub $128, %%rsp; call 1f; 1: add $136, %%rsp" ::: "cc");
    __asm__ volatile("mov $3, %%ecx; 1: nop; loop 1b" ::: "rcx");
}

KEPT static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

KEPT static void library(void) {
    int numbers[16];
    for (unsigned at = 0; at < COUNT(numbers); at++) numbers[at] = at * 11 % 17;
    qsort(numbers, COUNT(numbers), sizeof *numbers, compare);
    char text[32];
    snprintf(text, sizeof text, "%d and %x", numbers[3], getppid() > 0);
    sink += strlen(text);
}

KEPT static void count_signal(int signal) { sink += twice(signal); }
KEPT static void jump_away(int signal) { siglongjmp(escape, signal); }

KEPT static void step_over(int signal, siginfo_t *info, void *context) {
    sink += signal + info->si_code;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

KEPT static void signals(void) {
    signal(SIGUSR1, count_signal);
    raise(SIGUSR1);
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step_over, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("ud2");
    signal(SIGILL, jump_away);
    if (!sigsetjmp(escape, 1)) __asm__ volatile("ud2");
}

KEPT static void long_jump(void) {
    if (!sigsetjmp(escape, 0)) descend(5, 1);
}

KEPT static void *worker(void *unused) {
    calls();
    return unused;
}

KEPT static void threads(void) {
    pthread_t workers[3];
    for (unsigned at = 0; at < COUNT(workers); at++) pthread_create(&workers[at], NULL, worker, NULL);
    sink += collatz(97);
    for (unsigned at = 0; at < COUNT(workers); at++) pthread_join(workers[at], NULL);
}

KEPT static void vdso(void) { sink += time(NULL); }

KEPT static void ptwrite(void) {
    for (unsigned long value = 1; value <= 6; value += 2) {
        __asm__ volatile("sub $128, %%rsp; push %0; ptwriteq (%%rsp); incq (%%rsp); ptwritel (%%rsp); add $136, %%rsp"
                         :: "r"(value) : "cc");
        sink += choose(value);
    }
}

int main(int argc, char **argv) {
    static const struct { const char *name; void (*run)(void); } parts[] = {
        {"calls", calls}, {"library", library}, {"signals", signals}, {"longjmp", long_jump},
        {"threads", threads}, {"vdso", vdso}, {"ptwrite", ptwrite},
    };
    for (int word = 1; word < argc; word++)
        for (unsigned at = 0; at < COUNT(parts); at++)
            if (!strcmp(argv[word], parts[at].name)) parts[at].run();
    return 0;
}
