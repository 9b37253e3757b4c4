/* Two threads count in neighbouring fields, and so take one cache line from each other. */
#include <pthread.h>

#define ROUNDS 20000000

struct {
	volatile long received, sent;
} __attribute__((aligned(128))) counters;

/* Only read, so every core may keep a copy. */
volatile long step __attribute__((aligned(128))) = 1;

__attribute__((noinline)) void count_received(void) { counters.received += step; }

__attribute__((noinline)) void count_sent(void) { counters.sent += step; }

void *receiver(void *unused)
{
	for (int round = 0; round < ROUNDS; round++)
		count_received();
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, receiver, NULL);
	for (int round = 0; round < ROUNDS; round++)
		count_sent();
	return pthread_join(thread, NULL);
}
