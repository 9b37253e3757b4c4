/* Contends for locks, and prints how long it waited for the planted one, in nanoseconds.
 *
 *   locks [KIND]      KIND is mutex (the default), timed, pi, robust, rwlock, member or heap.
 *                     A decoy lock is busy beside it, and other threads are idle in several ways.
 *   locks serve       The same with a mutex, until it is killed. It prints "ready".
 *   locks retake      Waits for a mutex only on the way out of condition waits.
 *   locks shared      Two processes, with one lock that they share and one each at the same address.
 *   locks exec        Contends for a mutex, and does so again after an exec.
 *   locks deadlock [stay]  Two threads wait for each other. It prints "ready", and then ends or stays.
 *   locks storm       Makes futex calls as fast as it can.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
enum { ROUNDS = 10, HOLD_US = 30000, WAITERS = 3 };

/* Far into .bss, where no mapping of the file reaches. */
struct {
    char before[1 << 16];
    pthread_mutex_t guard;
} bank;
pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t ledger_rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t decoy_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t idle_condition = PTHREAD_COND_INITIALIZER;
sem_t jobs;

static const char *kind = "mutex";
static pthread_mutex_t *planted = &ledger_lock;
static pthread_barrier_t turn;
static long rounds = ROUNDS;
static atomic_long waited;
static atomic_int is_over, has_news;

static int is(const char *name) { return !strcmp(kind, name); }

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static pthread_t start(void *(*work)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument)) abort();
    return thread;
}

static int lock_within_5_ms(void) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += 5000000;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    return pthread_mutex_timedlock(planted, &limit);
}

APART void slow_audit(void) {
    if (is("rwlock") ? pthread_rwlock_wrlock(&ledger_rwlock) : pthread_mutex_lock(planted)) abort();
    pthread_barrier_wait(&turn);
    usleep(HOLD_US);
    if (is("rwlock") ? pthread_rwlock_unlock(&ledger_rwlock) : pthread_mutex_unlock(planted)) abort();
}

APART void post_entry(long waiter) {
    long before = now();
    if (is("rwlock"))
        waiter ? pthread_rwlock_rdlock(&ledger_rwlock) : pthread_rwlock_wrlock(&ledger_rwlock);
    else if (is("timed"))
        while (lock_within_5_ms()) {}
    else
        pthread_mutex_lock(planted);
    waited += now() - before;
    if (is("rwlock") ? pthread_rwlock_unlock(&ledger_rwlock) : pthread_mutex_unlock(planted)) abort();
}

APART void *clerk(void *waiter) {
    for (long round = 0; round < rounds; round++) {
        pthread_barrier_wait(&turn);
        post_entry((long)waiter);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

APART void *auditor(void *unused) {
    for (long round = 0; round < rounds; round++) {
        slow_audit();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

/* It sleeps with the lock, so that there is contention on one CPU too. */
APART void *count_often(void *unused) {
    for (int step = 0; step < 150; step++) {
        pthread_mutex_lock(&decoy_lock);
        usleep(1);
        pthread_mutex_unlock(&decoy_lock);
        usleep(1);
    }
    return unused;
}

APART void *await_work(void *unused) {
    pthread_mutex_lock(&idle_lock);
    while (!is_over) pthread_cond_wait(&idle_condition, &idle_lock);
    pthread_mutex_unlock(&idle_lock);
    return unused;
}

APART void *await_job(void *unused) {
    sem_wait(&jobs);
    return unused;
}

static void contend(void) {
    pthread_t clerks[WAITERS];
    pthread_barrier_init(&turn, NULL, WAITERS + 1);
    for (long waiter = 0; waiter < WAITERS; waiter++) clerks[waiter] = start(clerk, (void *)waiter);
    pthread_join(start(auditor, NULL), NULL);
    for (int waiter = 0; waiter < WAITERS; waiter++) pthread_join(clerks[waiter], NULL);
}

static void contend_among_others(void) {
    sem_init(&jobs, 0, 0);
    pthread_t others[] = {start(await_work, NULL), start(await_work, NULL),  start(await_work, NULL),
                          start(await_job, NULL),  start(count_often, NULL), start(count_often, NULL)};
    contend();
    pthread_mutex_lock(&idle_lock);
    is_over = 1;
    pthread_mutex_unlock(&idle_lock);
    pthread_cond_broadcast(&idle_condition);
    sem_post(&jobs);
    for (size_t other = 0; other < sizeof others / sizeof *others; other++) pthread_join(others[other], NULL);
}

APART void *await_news(void *unused) {
    pthread_mutex_lock(&ledger_lock);
    has_news = 0;
    while (!has_news) pthread_cond_wait(&idle_condition, &ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

APART void announce_and_linger(void) {
    pthread_mutex_lock(&ledger_lock);
    has_news = 1;
    pthread_cond_signal(&idle_condition);
    long before = now();
    usleep(300000);
    waited += now() - before;
    if (pthread_mutex_unlock(&ledger_lock)) abort();
}

static void retake(void) {
    has_news = 1;
    pthread_t listener = start(await_news, NULL);
    while (has_news) usleep(1000);
    usleep(600000);
    announce_and_linger();
    pthread_join(listener, NULL);
}

static void share(pthread_mutexattr_t *attributes) {
    planted = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_setpshared(attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(planted, attributes);
    rounds = 2;
    pid_t child = fork();
    /* The child sees the same lock at another address. */
    if (!child) {
        void *elsewhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mremap(planted, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) != elsewhere) abort();
        planted = elsewhere;
        /* The kernel reports no mremap, but does report this. */
        mprotect(planted, 4096, PROT_READ);
        mprotect(planted, 4096, PROT_READ | PROT_WRITE);
    }
    contend();
    planted = &ledger_lock;
    contend();
    if (!child) _exit(0);
    waitpid(child, NULL, 0);
}

APART void *take_both(void *is_reversed) {
    pthread_mutex_lock(is_reversed ? &decoy_lock : &ledger_lock);
    pthread_barrier_wait(&turn);
    has_news++;
    pthread_mutex_lock(is_reversed ? &ledger_lock : &decoy_lock);
    abort();
}

static void deadlock(void) {
    pthread_barrier_init(&turn, NULL, 2);
    start(take_both, NULL);
    start(take_both, &turn);
    while (has_news < 2) usleep(1000);
    usleep(300000);
    puts("ready");
    fflush(stdout);
}

APART void *storm(void *unused) {
    int word = 0;
    for (int step = 0; step < 20000; step++) syscall(SYS_futex, &word, 128, 1, NULL);
    return unused;
}

int main(int count, char **arguments) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (count > 1) kind = arguments[1];
    if (is("pi")) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (is("robust")) pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (is("member")) planted = &bank.guard;
    if (is("heap")) planted = malloc(sizeof *planted);
    pthread_mutex_init(planted, &attributes);

    if (is("retake")) {
        retake();
    } else if (is("shared")) {
        share(&attributes);
    } else if (is("exec")) {
        rounds = 2;
        contend();
        if (count == 2) execl(arguments[0], arguments[0], "exec", "again", NULL);
    } else if (is("deadlock")) {
        deadlock();
        if (count > 2) pause();
    } else if (is("storm")) {
        pthread_t other = start(storm, NULL);
        contend();
        pthread_join(other, NULL);
    } else {
        if (is("serve")) {
            rounds = 2000;
            puts("ready");
            fflush(stdout);
        }
        contend_among_others();
    }
    printf("%ld\n", (long)waited);
}
