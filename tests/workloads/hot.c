/* Spends its time in hot_leaf, called by hot_middle, called by hot_outer.
 *
 *   --thread     work in a second thread, under thread_main
 *   --fork       work in a forked child, under child_main
 *   --wait       print "ready TID" from the worker, and work only after it gets SIGUSR1
 *   --calls N    first call sched_get_priority_max with 0, 1, ... N-1 (default: no calls)
 *   --millis N   use this much CPU time in hot_leaf (default 200)
 *   --exit N     exit with this status
 */
#define _GNU_SOURCE
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function's own frame and name: GCC would otherwise make renamed copies. */
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

enum { BROKEN = 99, WAIT_LIMIT_SECONDS = 300 };

static int in_thread, in_child, waits;
static long calls, millis = 200;
static sigset_t go;
static volatile unsigned long sink;

static void check(int ok, const char *what)
{
	if (!ok) {
		fprintf(stderr, "hot: %s failed\n", what);
		exit(BROKEN);
	}
}

KEEP long thread_cpu_millis(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* It makes a call of its own, because compilers give a true leaf no frame. */
KEEP void hot_leaf(void)
{
	long end = thread_cpu_millis() + millis;
	while (thread_cpu_millis() < end)
		for (unsigned long i = 0; i < 500000; i++)
			sink += i * i;
}

KEEP void hot_middle(void) { hot_leaf(); }

KEEP void hot_outer(void)
{
	if (waits) {
		struct timespec limit = { WAIT_LIMIT_SECONDS, 0 };
		printf("ready %ld\n", syscall(SYS_gettid));
		fflush(stdout);
		check(sigtimedwait(&go, NULL, &limit) == SIGUSR1, "waiting for SIGUSR1");
	}
	for (long i = 0; i < calls; i++)
		syscall(SYS_sched_get_priority_max, i);
	hot_middle();
}

KEEP void *thread_main(void *unused)
{
	hot_outer();
	return unused;
}

KEEP void child_main(void) { hot_outer(); }

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "thread", no_argument, &in_thread, 1 },
		{ "fork", no_argument, &in_child, 1 },
		{ "wait", no_argument, &waits, 1 },
		{ "calls", required_argument, NULL, 'c' },
		{ "millis", required_argument, NULL, 'm' },
		{ "exit", required_argument, NULL, 'x' },
		{ 0 },
	};
	int option, status = 0;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		check(option != '?', "reading the options");
		if (option == 'c')
			calls = atol(optarg);
		if (option == 'm')
			millis = atol(optarg);
		if (option == 'x')
			status = atoi(optarg);
	}
	check(optind == argc && !(in_thread && in_child), "reading the options");

	/* Blocked in every thread, so that it stays pending until the worker asks for it. */
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	if (waits)
		sigprocmask(SIG_BLOCK, &go, NULL);

	if (in_thread) {
		pthread_t thread;
		check(pthread_create(&thread, NULL, thread_main, NULL) == 0, "pthread_create");
		pthread_join(thread, NULL);
	} else if (in_child) {
		int ended;
		pid_t child = fork();
		check(child >= 0, "fork");
		if (child == 0) {
			child_main();
			_exit(0);
		}
		check(waitpid(child, &ended, 0) == child && ended == 0, "the child");
	} else {
		hot_outer();
	}
	return status;
}
