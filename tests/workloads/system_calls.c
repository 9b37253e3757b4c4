/* Makes known system calls. The argument says which:
 *
 *   family      getppid, 1,000 times in each of 4 threads and 3 children, and then again after a
 *               thread that is not the first has called exec
 *   crowd N     N children, one after another, which each call getppid 3 times
 *   strings     calls with awkward strings, with the common structures, and for a lock
 *   naps        97 sleeps of 1 ms, 3 of 30 ms from `doze`, and 5 failures; exits with 7
 *   seeks N     two threads that change CPUs, and N times seek to a place that the call returns
 *   without_bpf COMMAND...   runs a command that may not load eBPF programs
 *   without_perf COMMAND...  the same, and it may not observe the kernel
 *   echo        for each byte of its input, calls getppid and writes a line
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long count;

static void *ask_parent(void *unused)
{
	for (long i = 0; i < count; i++)
		getppid();
	return unused;
}

static void in_child(void)
{
	if (fork() == 0) {
		ask_parent(NULL);
		_exit(0);
	}
	wait(NULL);
}

static void *start_again(void *program)
{
	execl(program, program, "again", NULL);
	exit(1);
}

static void in_threads(int threads, void *(*work)(void *), void *argument)
{
	pthread_t started[4];

	for (int i = 0; i < threads; i++)
		pthread_create(&started[i], NULL, work, argument);
	for (int i = 0; i < threads; i++)
		pthread_join(started[i], NULL);
}

/* A path on a page that is not in place until the kernel reads it. */
static const char *untouched_path(void)
{
	int file = open("deleted", O_RDWR | O_CREAT, 0640);

	unlink("deleted");
	if (write(file, "untouched", 10) != 10)
		exit(1);
	return mmap(NULL, 10, PROT_READ, MAP_SHARED, file, 0);
}

static void strings(void)
{
	struct sockaddr_in6 nowhere = { AF_INET6, htons(8080), 0, IN6ADDR_LOOPBACK_INIT };
	char path[301] = {}, first[3], second[8];
	struct iovec out[] = { { "ab", 2 }, { "cde", 3 } }, in[] = { { first, 3 }, { second, 8 } };
	struct msghdr sent = { .msg_iov = out, .msg_iovlen = 2 };
	struct msghdr received = { .msg_iov = in, .msg_iovlen = 2 };
	struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = 0x1234 } };
	int pair[2], watcher = epoll_create1(EPOLL_CLOEXEC);
	fd_set readable;

	prctl(PR_SET_NAME, "\033[31m\"odd\"");
	access("a\033[2J\n\"\\\xff\xe2\x80\xaeé", F_OK);
	access(memset(path, 'p', 300), F_OK);
	access(untouched_path(), F_OK);
	access((char *)8, F_OK);
	socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
	sendmsg(pair[0], &sent, MSG_NOSIGNAL);
	epoll_ctl(watcher, EPOLL_CTL_ADD, pair[1], &event);
	epoll_pwait(watcher, &event, 1, 0, NULL);
	ppoll(&(struct pollfd){ pair[1], POLLIN | POLLPRI }, 1, &(struct timespec){ 1, 2 }, NULL);
	FD_ZERO(&readable);
	FD_SET(pair[1], &readable);
	pselect(pair[1] + 1, &readable, NULL, NULL, NULL, NULL);
	recvmsg(pair[1], &received, 0);
	send(pair[0], path, 300, 0);
	recv(pair[1], second, 4, MSG_TRUNC);
	getsockname(pair[1], (struct sockaddr *)memset(path, 1, 8), &(socklen_t){ 1 });
	if (fork() == 0)
		_exit(read(pair[1], second, 1) + 2);
	waitpid(-1, &(int){ 0x7700 }, WNOHANG);
	send(pair[0], "x", 1, 0);
	wait(&(int){ 0 });
	connect(-1, (struct sockaddr *)&nowhere, sizeof(nowhere));
	syscall(499, 1, 2, 3, 4, 5, 6);
}

__attribute__((noinline)) void doze(long milliseconds)
{
	nanosleep(&(struct timespec){ 0, milliseconds * 1000000 }, NULL);
	__asm__ volatile("");
}

static void *rest(void *unused)
{
	static pthread_mutex_t bed = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&bed);
	doze(2);
	pthread_mutex_unlock(&bed);
	return unused;
}

static void *seek(void *unused)
{
	int file = memfd_create("places", 0);
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (long place = 1; place <= count; place++) {
		if (place % 64 == 0) {
			one = allowed;
			CPU_CLR(sched_getcpu(), &one);
			sched_setaffinity(0, sizeof(one), &one);
		}
		lseek(file, place, SEEK_SET);
	}
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	char byte;

	count = argc > 2 ? atol(argv[2]) : 1000;
	if (!strcmp(mode, "family")) {
		in_threads(4, ask_parent, NULL);
		for (int i = 0; i < 3; i++)
			in_child();
		in_threads(1, start_again, argv[0]);
	} else if (!strcmp(mode, "again")) {
		ask_parent(NULL);
	} else if (!strcmp(mode, "crowd")) {
		long children = count;

		for (count = 3; children > 0; children--)
			in_child();
	} else if (!strcmp(mode, "strings")) {
		strings();
		in_threads(2, rest, NULL);
	} else if (!strcmp(mode, "naps")) {
		for (int i = 0; i < 100; i++)
			doze(i % 40 == 0 ? 30 : 1);
		for (int i = 0; i < 5; i++)
			close(-1);
		return 7;
	} else if (!strcmp(mode, "seeks")) {
		in_threads(2, seek, NULL);
	} else if (!strcmp(mode, "without_bpf") || !strcmp(mode, "without_perf")) {
		if (!strcmp(mode, "without_perf"))
			prctl(PR_CAPBSET_DROP, CAP_PERFMON);
		prctl(PR_CAPBSET_DROP, CAP_BPF);
		prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN);
		return execv(argv[2], argv + 2);
	} else if (!strcmp(mode, "echo")) {
		setlinebuf(stdout);
		puts("ready");
		while (read(0, &byte, 1) == 1) {
			getppid();
			puts("heard");
		}
	} else {
		return 2;
	}
	return 0;
}
