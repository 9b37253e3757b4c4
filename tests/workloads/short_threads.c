/* Does half its work in `in_main`, and half in `in_worker`, in as many pieces as its second argument
 * says. Each piece takes the microseconds of the third. The first says what does a piece: a new
 * `thread` or a new `process`. With `idle`, that many threads only wait. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;
static long piece_ns;

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline __attribute__((always_inline)) void work(long nanoseconds)
{
	for (long end = now() + nanoseconds; now() < end;)
		for (int i = 0; i < 5000; i++)
			sink++;
}

KEEP void *in_worker(void *unused)
{
	work(piece_ns);
	return unused;
}

/* In pieces too. A guest's CPU time runs on while its host holds it back, and such a stall must
 * cost both halves alike: one piece at most. */
KEEP void in_main(long pieces)
{
	for (long i = 0; i < pieces; i++)
		work(piece_ns);
}

static void *wait_for_exit(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	long pieces = atol(argv[2]);
	piece_ns = 1000 * atol(argv[3]);
	for (long i = 0; i < pieces; i++) {
		pthread_t id;
		if (!strcmp(argv[1], "thread")) {
			if (pthread_create(&id, NULL, in_worker, NULL) || pthread_join(id, NULL))
				return 1;
		} else if (!strcmp(argv[1], "process")) {
			if (fork() == 0)
				_exit(in_worker(NULL) != NULL);
			wait(NULL);
		} else if (pthread_create(&id, NULL, wait_for_exit, NULL)) {
			return 1;
		}
	}
	in_main(pieces);
	return 0;
}
