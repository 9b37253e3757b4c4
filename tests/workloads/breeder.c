/* Starts 300 threads, prints "ready", and has three of them go on starting more. After SIGUSR1 each
 * thread calls sched_get_priority_max once, and it prints how many did. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AT_FIRST 300
#define MOST 6000
#define BREEDERS 3

static pthread_t threads[MOST + BREEDERS];
static atomic_int born, released;
static pthread_attr_t small;
static int gate[2];

static void *call_once(void *unused)
{
	char byte;
	while (read(gate[0], &byte, 1) < 0)
		;
	syscall(SYS_sched_get_priority_max, 0);
	return unused;
}

static void *breed(void *unused)
{
	for (; !released; usleep(2000))
		if (born < MOST)
			pthread_create(&threads[born++], &small, call_once, NULL);
	return unused;
}

int main(void)
{
	pthread_t breeders[BREEDERS];
	sigset_t go;
	int number;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	if (pipe(gate))
		return 2;
	/* One breeder is attached to early, one in the middle, and one late. */
	for (int i = 0; i < BREEDERS; i++) {
		pthread_create(&breeders[i], NULL, breed, NULL);
		while (born < AT_FIRST * (i + 1) / BREEDERS)
			pthread_create(&threads[born++], &small, call_once, NULL);
	}
	dprintf(1, "ready\n");
	sigwait(&go, &number);
	released = 1;
	for (int i = 0; i < BREEDERS; i++)
		pthread_join(breeders[i], NULL);
	close(gate[1]);
	for (int i = 0; i < born; i++)
		pthread_join(threads[i], NULL);
	dprintf(1, "calls %d\n", born);
	return 0;
}
