/* Has two threads that do nothing, once it has said "ready". */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	puts("ready");
	fflush(stdout);
	idle(NULL);
}
