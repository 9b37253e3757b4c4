// Two named threads that share two functions, in amounts far enough apart to order every row.
#define _GNU_SOURCE
#include <pthread.h>

static volatile long sink;

__attribute__((noinline)) void leaf(long turns) {
    for (long turn = 0; turn < turns; turn++) sink++;
}

__attribute__((noinline)) void middle(long turns) {
    for (long turn = 0; turn < turns / 3; turn++) sink++;
    leaf(turns);
    sink++;
}

static void *helper(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    middle(20000000);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, helper, 0);
    middle(90000000);
    leaf(20000000);
    return pthread_join(thread, 0);
}
