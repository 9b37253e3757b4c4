/* Calls with known arguments and results, for probes to count.
 *
 * `parse` gets 1 to 4 in the main thread, 11 to 13 in another, and 21 and 22 in a child, and
 * returns twice that. `with_toc` is called 8 times. The marker probed:tick passes 7, 8 and 9, but
 * only while its semaphore is raised.
 *
 * With an argument, it prints "ready" and first waits for a file of that name.
 * With -DOTHER it is another build, in which other names lie at the same offsets.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OTHER
#define parse impostor
#endif
#define KEEP __attribute__((noipa))

struct job {
    int id;
    const char *tag;
};

volatile long total;
volatile unsigned short tick_semaphore __attribute__((section(".probes")));

KEEP int parse(int len) { return 2 * len; }

KEEP void submit(struct job *job) { total += job->id; }

/* On ppc64le a direct call skips the instructions that find `total`, and an indirect one does not. */
KEEP void with_toc(long step) { total += step; }
void (*volatile indirect)(long) = with_toc;

/* The note that <sys/sdt.h> would write. */
KEEP void mark(long value) {
    if (tick_semaphore)
        __asm__ volatile("990: nop\n"
                         ".pushsection .note.stapsdt, \"\", \"note\"\n"
                         ".balign 4\n"
                         ".4byte 8, 992f - 991f, 3\n"
                         ".asciz \"stapsdt\"\n"
                         "991: .8byte 990b, 993f, tick_semaphore\n"
                         ".asciz \"probed\", \"tick\", \"-8@%0\"\n"
                         "992: .balign 4\n"
                         ".popsection\n"
                         ".pushsection .stapsdt.base, \"a\", \"progbits\"\n"
                         "993: .space 1\n"
                         ".popsection" ::"r"(value));
}

static void parse_range(int first, int last) {
    for (int len = first; len <= last; len++)
        total += parse(len);
}

static void *in_thread(void *unused) {
    parse_range(11, 13);
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        puts("ready");
        fflush(stdout);
        while (access(argv[1], F_OK) != 0)
            usleep(5000);
    }
    parse_range(1, 2);
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    if (fork() == 0) {
        parse_range(21, 22);
        _exit(0);
    }
    wait(NULL);
    parse_range(3, 4);

    submit(&(struct job){42, "urgent"});
    for (long value = 7; value <= 9; value++)
        mark(value);
    for (int call = 0; call < 5; call++)
        with_toc(call);
    for (int call = 0; call < 3; call++)
        indirect(call);
    return 0;
}
