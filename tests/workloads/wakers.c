/* Wakes threads in known ways. The first argument is the mode.
 *
 *   all     blocks in three functions, each until another task has slept for 100 ms and then:
 *             await_item     the thread "producer" posts a semaphore in deliver
 *             await_packet   the thread "sender" sends to a loopback socket in send_packet
 *             await_byte     a child, which runs the program of the second argument, writes in tell
 *           Meanwhile the thread "stuck" is never woken.
 *   tell    is that child
 *   listen  prints "ready", and blocks in await_byte on the named pipe "fifo", again and again
 *   idle    uses 300 ms of CPU time and sleeps for 300 more. Meanwhile "stuck" is never woken,
 *           "ticker" wakes every 200 ms, and "poller" every 500 microseconds
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static sem_t items;
static int receiver;
static struct sockaddr_in address = { .sin_family = AF_INET };
static volatile long sink;

KEEP void nap(int microseconds) { usleep(microseconds); }

/* Sleeps, and then for as long as the first thread of the process has not blocked. */
KEEP void let_block(pid_t pid)
{
	char path[40], state = 0;

	sprintf(path, "/proc/%d/stat", pid);
	while (state != 'S') {
		FILE *file;

		/* Some virtual machines hide a timer's wake-up from tracers now and then. */
		for (int i = 0; i < 20; i++)
			nap(5000);
		if (!(file = fopen(path, "r")) || fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
			_exit(1);
		fclose(file);
	}
}

KEEP void await_item(void) { sem_wait(&items); }
KEEP void deliver(void) { sem_post(&items); }

KEEP void await_packet(void) { recv(receiver, &(char){ 0 }, 1, 0); }
KEEP void send_packet(int from) { sendto(from, "x", 1, 0, (void *)&address, sizeof address); }

KEEP void await_byte(int file) { sink += read(file, &(char){ 0 }, 1); }
KEEP void tell(void) { sink += write(1, "x", 1); }

KEEP void *producer(void *unused)
{
	prctl(PR_SET_NAME, "producer");
	let_block(getpid());
	deliver();
	return unused;
}

KEEP void *sender(void *unused)
{
	prctl(PR_SET_NAME, "sender");
	let_block(getpid());
	send_packet(socket(AF_INET, SOCK_DGRAM, 0));
	return unused;
}

KEEP void *stuck(void *unused)
{
	prctl(PR_SET_NAME, "stuck");
	pause();
	return unused;
}

KEEP void *tick(void *microseconds)
{
	prctl(PR_SET_NAME, (long)microseconds > 1000 ? "ticker" : "poller");
	for (;;)
		nap((long)microseconds);
	return NULL;
}

KEEP void spin(void)
{
	while (clock() < CLOCKS_PER_SEC * 3 / 10)
		for (int i = 0; i < 100000; i++)
			sink++;
}

static void start(void *(*function)(void *), long argument)
{
	pthread_create(&(pthread_t){ 0 }, NULL, function, (void *)argument);
}

static int wait_for_all(const char *teller)
{
	int ends[2];

	start(stuck, 0);
	sem_init(&items, 0, 0);
	start(producer, 0);
	await_item();

	receiver = socket(AF_INET, SOCK_DGRAM, 0);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (bind(receiver, (void *)&address, sizeof address) || pipe(ends))
		return 1;
	getsockname(receiver, (void *)&address, &(socklen_t){ sizeof address });
	start(sender, 0);
	await_packet();

	if (fork() == 0) {
		dup2(ends[1], 1);
		_exit(execl(teller, teller, "tell", NULL));
	}
	close(ends[1]);
	await_byte(ends[0]);
	wait(NULL);
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "all") && argc > 2) {
		return wait_for_all(argv[2]);
	} else if (!strcmp(mode, "tell")) {
		let_block(getppid());
		tell();
	} else if (!strcmp(mode, "listen")) {
		int fifo = open("fifo", O_RDWR);
		dprintf(1, "ready\n");
		while (fifo >= 0)
			await_byte(fifo);
	} else if (!strcmp(mode, "idle")) {
		start(stuck, 0);
		start(tick, 200000);
		start(tick, 500);
		spin();
		nap(300000);
	} else {
		return 2;
	}
	return 0;
}
