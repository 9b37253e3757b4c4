// stepper PROGRAM [ARGUMENT...]: single-steps an x86-64 program from its entry point to its end.
//
// For each instruction it prints "step ADDRESS CODE TOP": its first eight bytes, and the word on top of
// the stack before it ran. Then it prints "map" and each line of /proc/PID/maps.
#include <elf.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;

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

static unsigned long peek(unsigned long address) {
    return ptrace(PTRACE_PEEKDATA, child, address, 0);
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
    unsigned long entry = entry_point(), code = peek(entry);
    ptrace(PTRACE_POKEDATA, child, entry, (code & ~0xfful) | 0xcc);
    ptrace(PTRACE_CONT, child, 0, 0);
    if (is_exiting()) errx(1, "the program did not start");
    ptrace(PTRACE_POKEDATA, child, entry, code);
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    registers.rip = entry;
    ptrace(PTRACE_SETREGS, child, 0, &registers);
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
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
    run_to_entry_point();
    do {
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, child, 0, &registers);
        printf("step %llx %lx %lx\n", registers.rip, peek(registers.rip), peek(registers.rsp));
        ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    } while (!is_exiting());

    FILE *maps = open_proc("maps");
    for (char line[4200]; fgets(line, sizeof line, maps);) printf("map %s", line);
    return 0;
}
