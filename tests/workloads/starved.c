/* Waits for a CPU, and prints the nanoseconds that the kernel says it and its threads did. It never
 * takes the CPU that it is given from another program, so run `spin` there too.
 *
 *   spin CPU    keeps the CPU busy
 *   timer CPU   sleeps at least 40 times
 *   pipe CPU    reads at least 40 bytes from the FIFO `bytes`, one at a time
 *   feed CPU    writes them, each once the last has been read
 *   rally CPU   passes a byte to a child and back 40,000 times, each of which is a very short wait
 *   brood CPU   starts at least 40 threads, one after the other, and counts their waits too
 *
 * It prints "waited LEAST MOST". A wait may fall between a reading and the call that it is of, so
 * the waits in `starve` are read both just inside and just outside of that.
 *
 * With a third argument it prints "ready", and begins once it gets SIGUSR1.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define ROUNDS 40
#define LEAST_WAIT 20000000

static long waited(void)
{
	long ran, queued;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	if (!file || fscanf(file, "%ld %ld", &ran, &queued) != 2)
		exit(2);
	fclose(file);
	return queued;
}

static void *tell_wait(void *unused) { return (void *)waited() + (long)unused; }

static void rally(void)
{
	int there[2], back[2];
	char byte = 0;

	if (pipe(there) || pipe(back))
		exit(2);
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	for (int round = 0; round < 1000 * ROUNDS; round++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			exit(2);
}

/* Waits for a byte, or without a pipe for the timer. */
KEEP void block(int bytes)
{
	char byte;
	if (bytes < 0 ? usleep(3000) : read(bytes, &byte, 1) != 1)
		exit(2);
}

KEEP long starve(const char *mode, long *of_threads)
{
	long before = waited();
	if (!strcmp(mode, "rally")) {
		rally();
		return waited() - before;
	}
	/* To store the time of a read, it could wait for the disk. */
	int bytes = !strcmp(mode, "pipe") ? open("bytes", O_RDWR | O_NOATIME) : -1;
	/* Any other task that leaves the CPU can end a wait early, so go on until they add up. */
	long enough = before + LEAST_WAIT;
	for (int round = 0; round < ROUNDS || (waited() + *of_threads < enough && round < 100 * ROUNDS); round++) {
		pthread_t thread;
		void *result;
		if (strcmp(mode, "brood")) {
			block(bytes);
		} else {
			pthread_create(&thread, NULL, tell_wait, NULL);
			pthread_join(thread, &result);
			*of_threads += (long)result;
		}
	}
	return waited() - before;
}

int main(int argc, char **argv)
{
	cpu_set_t one;
	sigset_t go;
	long before, inside, of_threads = 0;
	int number;

	if (!strcmp(argv[1], "feed")) {
		for (int bytes = open("bytes", O_RDWR), unread;; usleep(5000))
			if (ioctl(bytes, FIONREAD, &unread) || (!unread && write(bytes, "x", 1) != 1))
				return 2;
	}
	CPU_ZERO(&one);
	CPU_SET(atoi(argv[2]), &one);
	sched_setaffinity(0, sizeof one, &one);
	while (!strcmp(argv[1], "spin"))
		;
	if (argc > 3) {
		sigemptyset(&go);
		sigaddset(&go, SIGUSR1);
		sigprocmask(SIG_BLOCK, &go, NULL);
		dprintf(1, "ready\n");
		sigwait(&go, &number);
	}
	if (strcmp(argv[1], "rally"))
		sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	before = waited();
	inside = starve(argv[1], &of_threads);
	dprintf(1, "waited %ld %ld\n", inside + of_threads, waited() - before + of_threads);
	return 0;
}
