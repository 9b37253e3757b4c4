/* Threads and functions whose names are syntax in some format. Each thread spins for a tenth of a
 * second of CPU time in the function that has its name, called from `run`. Build it with -O0 or
 * frame pointers. The names, as C strings:
 *
 *     "<b>&a;\"x"    "a 12 b"    "[net 0]"    "bad\xff\xfe"    "esc\x1b[2J"
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

static __thread volatile unsigned long sink;

/* The symbol is quoted for the assembler. */
#define SPINNER(function, symbol)                                                                  \
    static void function(void) __asm__("\"" symbol "\"");                                          \
    __attribute__((noinline)) static void function(void)                                           \
    {                                                                                              \
        struct timespec used;                                                                      \
        do {                                                                                       \
            for (int i = 0; i < 200000; i++)                                                       \
                sink += i;                                                                         \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);                                         \
        } while (used.tv_sec == 0 && used.tv_nsec < 100000000);                                    \
    }

SPINNER(markup, "<b>&a;\\\"x")
SPINNER(spaces, "a 12 b")
SPINNER(brackets, "[net 0]")
SPINNER(not_utf8, "bad\xff\xfe")
SPINNER(escape, "esc\x1b[2J")

static struct job {
    const char *name;
    void (*spin)(void);
    pthread_t thread;
} jobs[] = {
    {.name = "<b>&a;\"x", .spin = markup},   {.name = "a 12 b", .spin = spaces},
    {.name = "[net 0]", .spin = brackets},   {.name = "bad\xff\xfe", .spin = not_utf8},
    {.name = "esc\x1b[2J", .spin = escape},
};

static void *run(void *argument)
{
    struct job *job = argument;
    prctl(PR_SET_NAME, job->name);
    job->spin();
    return argument;
}

int main(void)
{
    for (unsigned i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (pthread_create(&jobs[i].thread, 0, run, &jobs[i]) || pthread_join(jobs[i].thread, 0))
            return 1;
    return 0;
}
