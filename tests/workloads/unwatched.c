/* Does things while its parent, the recorder, is stopped and so drains nothing.
 *
 *   swap A B    runs `run` of library A until the buffers are full, and loads B in its place. Once
 *               the recorder is back, it runs B's.
 *   maps N      maps code N times. Once the recorder is back, it calls sched_get_priority_max.
 *   bursts N    three times, calls sched_get_priority_max N times, and then has the recorder begin a
 *               new file. It prints "burst", and goes on after SIGUSR1.
 *   faults N    touches N new pages, with the recorder running
 *
 * With -DNAME=name -shared it is such a library, which works in the function of that name.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef NAME
static volatile long sink;

__attribute__((noipa)) void NAME(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		for (int i = 0; i < 1000000; i++)
			sink++;
}

void run(void) { NAME(), sink++; }
#else
static void stop_recorder(void)
{
	char path[64], state = 0;
	kill(getppid(), SIGSTOP);
	snprintf(path, sizeof path, "/proc/%d/stat", getppid());
	while (state != 'T') {
		FILE *file = fopen(path, "r");
		if (fscanf(file, "%*d %*s %c", &state) != 1)
			exit(2);
		fclose(file);
	}
}

static void run(void *library) { ((void (*)(void))dlsym(library, "run"))(); }

static void call(long times)
{
	while (times-- > 0)
		syscall(SYS_sched_get_priority_max, 0);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;
	sigset_t go;
	int number;

	if (!strcmp(argv[1], "swap")) {
		void *library = dlopen(argv[2], RTLD_NOW);
		stop_recorder();
		run(library);
		dlclose(library);
		library = dlopen(argv[3], RTLD_NOW);
		kill(getppid(), SIGCONT);
		run(library);
		run(library);
	} else if (!strcmp(argv[1], "maps")) {
		call(1);
		stop_recorder();
		while (count-- > 0)
			munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		kill(getppid(), SIGCONT);
		call(3);
	} else if (!strcmp(argv[1], "bursts")) {
		sigemptyset(&go);
		sigaddset(&go, SIGUSR1);
		sigprocmask(SIG_BLOCK, &go, NULL);
		for (int burst = 1; burst <= 3; burst++) {
			stop_recorder();
			call(count);
			kill(getppid(), SIGUSR2);
			kill(getppid(), SIGCONT);
			dprintf(1, "burst %d %d\n", burst, getpid());
			sigwait(&go, &number);
		}
	} else if (!strcmp(argv[1], "faults")) {
		while (count-- > 0) {
			char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			*(volatile char *)page = 1;
			munmap(page, 1);
		}
	}
	return 0;
}
#endif
