// Calls `serve` and getsid(2) 10 times in each of 13 tasks that come and go, once its input ends.
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

struct request {
    short size;
    unsigned low : 3, flags : 5;
    struct request *next;
};
long limit = 9;

__attribute__((noinline)) int serve(int n, struct request *request, const char *name) {
    __asm__ volatile("" : : "r"(n), "r"(request), "r"(name), "r"(&limit) : "memory");
    getsid(1);
    return n + limit;
}

static void *work(void *unused) {
    struct request request = {-300, 7, 21, 0};
    // On the stack, as a program cannot read a page that was never touched.
    char name[] = "four";
    for (int n = 0; n < 10; n++) {
        serve(-n, &request, name);
        sched_yield();
    }
    return unused;
}

static void *wait_and_work(void *unused) {
    char byte;
    while (read(0, &byte, 1) > 0) {}
    return work(unused);
}

int main(int count, char **words) {
    if (count > 1)
        return work(0) != 0;
    pthread_t early, late;
    pthread_create(&early, 0, wait_and_work, 0);
    write(1, "ready\n", 6);
    wait_and_work(0);
    pthread_join(early, 0);
    for (int round = 0; round < 3; round++) {
        pthread_create(&late, 0, work, 0);
        pthread_join(late, 0);
        if (!fork()) {
            if (!fork())
                execl(words[0], words[0], "once", NULL);
            work(0);
            wait(0);
            _exit(0);
        }
        wait(0);
    }
    // The second child outlives its parent.
    int done[2];
    char byte;
    pipe(done);
    if (!fork()) {
        if (fork())
            _exit(0);
        work(0);
        _exit(0);
    }
    close(done[1]);
    read(done[0], &byte, 1);
    work(0);
    return 0;
}
