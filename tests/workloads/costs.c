/* Does one thing often, and prints the nanoseconds that it takes each time. The argument says what:
 *
 *   switches   a context switch between two threads on one CPU
 *   calls      a call of called
 *   work       a millisecond or so of arithmetic
 *
 * It gives the median of bursts, with pauses in which a recorder can catch up.
 *
 * `flood N` is different: two processes each make N system calls as fast as they can.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BURSTS = 41 };

static int there[2], back[2];
static volatile unsigned long sink;

__attribute__((noipa)) void called(void) { sink++; }

/* It stays in registers, as the speed of a loop through memory varies with its addresses. */
static void work(void)
{
	unsigned long state = sink;
	for (int i = 0; i < 500000; i++)
		state = state * state + 1;
	sink = state;
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
	return unused;
}

static void round_trip(void)
{
	char byte = 0;
	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		exit(1);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(void (*action)(void), int count)
{
	double times[BURSTS];
	for (int burst = 0; burst < BURSTS; burst++) {
		struct timespec start, end;
		clock_gettime(CLOCK_MONOTONIC, &start);
		for (int i = 0; i < count; i++)
			action();
		clock_gettime(CLOCK_MONOTONIC, &end);
		times[burst] = ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / count;
		usleep(20000);
	}
	qsort(times, BURSTS, sizeof *times, compare);
	return times[BURSTS / 2];
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "switches")) {
		cpu_set_t one;
		pthread_t thread;
		CPU_ZERO(&one);
		CPU_SET(sched_getcpu(), &one);
		if (sched_setaffinity(0, sizeof one, &one) || pipe(there) || pipe(back) ||
		    pthread_create(&thread, NULL, echo, NULL))
			return 1;
		printf("%.0f\n", median(round_trip, 25) / 2);
	} else if (!strcmp(mode, "calls")) {
		printf("%.0f\n", median(called, 200));
	} else if (!strcmp(mode, "work")) {
		printf("%.0f\n", median(work, 20));
	} else if (!strcmp(mode, "flood") && argc > 2) {
		fork();
		for (long i = atol(argv[2]); i > 0; i--)
			syscall(SYS_sched_get_priority_max, 0);
		wait(NULL);
	} else {
		return 2;
	}
	return 0;
}
