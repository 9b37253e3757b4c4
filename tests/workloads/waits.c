/* Waits in known ways. The first argument is the mode.
 *
 *   sleeps N   makes N calls of clock_nanosleep
 *   blocks     blocks for 300 ms in long_wait and 50 times briefly in short_waits, and prints the
 *              nanoseconds that each took; another thread stays in stuck until the end
 *   wall       uses 100 ms of CPU time in spin, and sleeps for 300 ms in long_wait
 *   crowd      two threads on one CPU each use 200 ms of CPU time in spin
 *   stuck      prints "ready", and stays in stuck
 *   calls      calls timed, which takes 2 ms, 4 times each in itself, a thread and a child, and
 *              prints the nanoseconds of each call
 *   tangle     calls recurse 4 deep, leaves jumper by longjmp 3 times and returns from it once, and
 *              exits from inside quit
 *   jobs       submits the jobs 1 to 4; another thread finishes 3, 2 and 1, each after 10 ms
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define MILLISECOND 1000000L

static volatile unsigned long sink;
static jmp_buf outside;

static long now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

KEEP void nap(long nanoseconds) { nanosleep(&(struct timespec){ 0, nanoseconds }, NULL); }

KEEP void long_wait(void) { nap(300 * MILLISECOND); }

KEEP void short_waits(void)
{
	for (int i = 0; i < 50; i++)
		nap(2 * MILLISECOND);
}

KEEP void *stuck(void *unused)
{
	pause();
	return unused;
}

KEEP void *spin(void *milliseconds)
{
	long end = now(CLOCK_THREAD_CPUTIME_ID) + (long)milliseconds * MILLISECOND;
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100000; i++)
			sink++;
	return NULL;
}

KEEP long timed(void)
{
	long start = now(CLOCK_MONOTONIC), taken;
	while ((taken = now(CLOCK_MONOTONIC) - start) < 2 * MILLISECOND)
		;
	return taken;
}

KEEP void *call_timed(void *unused)
{
	for (int i = 0; i < 4; i++)
		dprintf(1, "%ld\n", timed());
	return unused;
}

KEEP void recurse(int depth)
{
	nap(2 * MILLISECOND);
	if (depth > 1)
		recurse(depth - 1);
}

KEEP void jumper(int jumps)
{
	if (jumps)
		longjmp(outside, 1);
}

KEEP void quit(void) { exit(0); }

KEEP void submit(int job) { sink += job; }

KEEP void finish(int number) { sink -= number; }

KEEP void *finish_jobs(void *unused)
{
	for (int job = 3; job > 0; job--) {
		nap(10 * MILLISECOND);
		finish(job);
	}
	return unused;
}

static long taken_by(void (*function)(void))
{
	long start = now(CLOCK_MONOTONIC);
	function();
	return now(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(mode, "sleeps") && argc > 2) {
		for (int i = atoi(argv[2]); i > 0; i--)
			nap(MILLISECOND);
	} else if (!strcmp(mode, "blocks")) {
		pthread_create(&thread, NULL, stuck, NULL);
		printf("%ld\n", taken_by(long_wait));
		printf("%ld\n", taken_by(short_waits));
	} else if (!strcmp(mode, "wall")) {
		spin((void *)100);
		long_wait();
	} else if (!strcmp(mode, "crowd")) {
		cpu_set_t one;
		CPU_ZERO(&one);
		CPU_SET(sched_getcpu(), &one);
		sched_setaffinity(0, sizeof one, &one);
		pthread_create(&thread, NULL, spin, (void *)200);
		spin((void *)200);
		pthread_join(thread, NULL);
	} else if (!strcmp(mode, "stuck")) {
		dprintf(1, "ready\n");
		stuck(NULL);
	} else if (!strcmp(mode, "calls")) {
		if (fork() == 0)
			_exit(call_timed(NULL) != NULL);
		pthread_create(&thread, NULL, call_timed, NULL);
		pthread_join(thread, NULL);
		wait(NULL);
		call_timed(NULL);
	} else if (!strcmp(mode, "tangle")) {
		static int jumps = 4;
		recurse(4);
		setjmp(outside);
		jumper(--jumps);
		quit();
	} else if (!strcmp(mode, "jobs")) {
		for (int job = 1; job <= 4; job++)
			submit(job);
		pthread_create(&thread, NULL, finish_jobs, NULL);
		pthread_join(thread, NULL);
	} else {
		return 2;
	}
	return 0;
}
