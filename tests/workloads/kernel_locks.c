/* Four threads contend for the kernel's lock on their mappings, and for a pipe's mutex. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, SIZE = 1 << 20 };
static int ends[2];
static long rounds = 300;

__attribute__((noinline)) void *churn_mappings(void *unused) {
    char page[4096] = {0};
    for (long round = 0; round < rounds; round++) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
        munmap(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0), SIZE);
        if (write(ends[1], page, sizeof page) < 0 || read(ends[0], page, sizeof page) < 0) abort();
    }
    return unused;
}

int main(int count, char **arguments) {
    pthread_t threads[THREADS];
    if (count > 1) rounds = atol(arguments[1]);
    if (pipe(ends)) abort();
    for (int thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, churn_mappings, NULL);
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
}
