// stepper PROGRAM [ARGUMENT...]: single-steps an x86-64 program from its entry point to its end.
//
// It prints these lines, which are in order for each thread:
//   step TID ADDRESS CODE TOP     An instruction ran. CODE is its first eight bytes, and TOP was on top of the stack.
//   signal TID ADDRESS CODE TOP   A signal's handler was entered in place of this instruction.
//   spawn TID CHILD               The thread's next step starts another thread. For the first, TID is 0.
//   map LINE                      A line of /proc/PID/maps, as the program ended.
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_THREADS 64

struct thread {
    pid_t tid;
    // The instruction that it was last told to run.
    unsigned long long address, code, stack_top;
    bool is_entering_handler;
};

static pid_t child;
static struct thread threads[MOST_THREADS];

static FILE *open_proc(const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", child, name);
    FILE *file = fopen(path, "r");
    if (!file) err(1, "%s", path);
    return file;
}

static unsigned long entry_point(void) {
    FILE *file = open_proc("auxv");
    Elf64_auxv_t entry;
    while (fread(&entry, sizeof entry, 1, file) == 1)
        if (entry.a_type == AT_ENTRY) return entry.a_un.a_val;
    errx(1, "the program has no entry point");
}

static unsigned long peek(pid_t tid, unsigned long address) {
    return ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

// Waits for the child to stop, and tells whether that is because it is about to exit.
static int is_exiting(void) {
    int status;
    if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
        errx(1, "the program cannot be traced");
    return status >> 16 == PTRACE_EVENT_EXIT;
}

// The dynamic linker would take more steps than most programs.
static void run_to_entry_point(void) {
    unsigned long entry = entry_point(), code = peek(child, entry);
    ptrace(PTRACE_POKEDATA, child, entry, (code & ~0xfful) | 0xcc);
    ptrace(PTRACE_CONT, child, 0, 0);
    if (is_exiting()) errx(1, "the program did not start");
    ptrace(PTRACE_POKEDATA, child, entry, code);
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    registers.rip = entry;
    ptrace(PTRACE_SETREGS, child, 0, &registers);
}

static struct thread *thread_of(pid_t tid) {
    for (struct thread *thread = threads; thread < threads + MOST_THREADS; thread++) {
        if (!thread->tid) thread->tid = tid;
        if (thread->tid == tid) return thread;
    }
    errx(1, "the program has too many threads");
}

static void print(const char *what, const struct thread *thread) {
    printf("%s %d %llx %llx %llx\n", what, thread->tid, thread->address, thread->code, thread->stack_top);
}

static void print_maps(void) {
    FILE *maps = open_proc("maps");
    for (char line[4200]; fgets(line, sizeof line, maps);) printf("map %s", line);
}

// The length of a PTWRITE of the top of the stack, or 0 for any other instruction.
static int ptwrite_length(unsigned long long code) {
    if ((code & 0xffffffffff) == 0x2424ae0ff3) return 5;
    return (code & 0xffffffffffff) == 0x2424ae0f48f3 ? 6 : 0;
}

static void start_next_instruction(struct thread *thread) {
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, thread->tid, 0, &registers);
    for (;;) {
        thread->address = registers.rip;
        thread->code = peek(thread->tid, registers.rip);
        thread->stack_top = peek(thread->tid, registers.rsp);
        if (!ptwrite_length(thread->code)) break;
        // Most CPUs lack the instruction, and it changes nothing that the program can see.
        print("step", thread);
        registers.rip += ptwrite_length(thread->code);
        ptrace(PTRACE_SETREGS, thread->tid, 0, &registers);
    }
    ptrace(PTRACE_SINGLESTEP, thread->tid, 0, 0);
}

static void handle_stop(struct thread *thread, int signal, int event) {
    if (event == PTRACE_EVENT_EXIT) {
        print("step", thread);
        if (thread->tid == child) print_maps();
        ptrace(PTRACE_CONT, thread->tid, 0, 0);
    } else if (event == PTRACE_EVENT_CLONE) {
        unsigned long spawned;
        ptrace(PTRACE_GETEVENTMSG, thread->tid, 0, &spawned);
        printf("spawn %d %lu\n", thread->tid, spawned);
        ptrace(PTRACE_SINGLESTEP, thread->tid, 0, 0);
    } else if (signal == SIGSTOP) {
        start_next_instruction(thread);
    } else if (signal == SIGTRAP) {
        print(thread->is_entering_handler ? "signal" : "step", thread);
        thread->is_entering_handler = false;
        start_next_instruction(thread);
    } else {
        thread->is_entering_handler = true;
        ptrace(PTRACE_SINGLESTEP, thread->tid, 0, signal);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) errx(2, "usage: stepper PROGRAM [ARGUMENT...]");
    child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execv(argv[1], argv + 1);
        err(1, "%s", argv[1]);
    }
    is_exiting();
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    run_to_entry_point();
    printf("spawn 0 %d\n", child);
    start_next_instruction(thread_of(child));
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSIGNALED(status)) errx(1, "signal %d ended the program", WTERMSIG(status));
        if (WIFSTOPPED(status)) handle_stop(thread_of(tid), WSTOPSIG(status), status >> 16);
    }
    return 0;
}
