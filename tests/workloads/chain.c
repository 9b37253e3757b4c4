// Spins in leaf <- inlined <- middle <- outer, reached in the way that the argument names.

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
// Work after a call keeps it from becoming a jump.
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

FRAME void leaf(void) {
    while (clock() < CLOCKS_PER_SEC * 15 / 100)
        for (int i = 0; i < 1000000; i++) KEEP(i);
}

static inline __attribute__((always_inline)) void inlined(void) { leaf(); KEEP(1); }
FRAME void middle(void) { inlined(); KEEP(2); }
FRAME void outer(void) { middle(); KEEP(3); }

FRAME void *thread(void *unused) { outer(); KEEP(4); return unused; }
FRAME void child(void) { outer(); KEEP(5); }
FRAME void handler(int signal) { outer(); KEEP(signal); }

FRAME void recurse(int depth) {
    if (depth > 1) recurse(depth - 1);
    else outer();
    KEEP(depth);
}

FRAME void realigned(size_t size) {
    _Alignas(256) char aligned[256];
    char *dynamic = alloca(size);
    KEEP(aligned);
    KEEP(dynamic);
    outer();
    KEEP(aligned);
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    if (!strcmp(way, "thread")) {
        pthread_t id;
        if (pthread_create(&id, NULL, thread, NULL) || pthread_join(id, NULL)) return 1;
    } else if (!strcmp(way, "fork")) {
        if (fork() == 0) child();
        else wait(NULL);
    } else if (!strcmp(way, "signal")) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    } else if (!strcmp(way, "deep")) {
        recurse(atoi(argv[2]));
    } else if (!strcmp(way, "alloca")) {
        realigned(atoi(argv[2]));
    } else {
        outer();
    }
    return 0;
}
