/* Divides its CPU time between two functions: `split FIRST SECOND`, in milliseconds.
 *
 *     main -> first                        spins
 *     main -> outer -> middle -> second    spins; middle is inlined into outer
 *
 * With -DSUFFIX='".constprop.0"', the symbol of `second` has that suffix, as after a rebuild.
 */
#include <stdlib.h>
#include <time.h>

#ifndef SUFFIX
#define SUFFIX ""
#endif
#define KEEP __attribute__((noipa))

static volatile unsigned long sink;

KEEP long used_millis(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEEP void first(long millis)
{
	for (long end = used_millis() + millis; used_millis() < end;)
		for (unsigned long i = 0; i < 200000; i++) sink += i; /* the first loop */
}

void second(long millis) __asm__("second" SUFFIX);

KEEP void second(long millis)
{
	for (long end = used_millis() + millis; used_millis() < end;)
		for (unsigned long i = 0; i < 200000; i++) sink ^= i; /* the second loop */
}

static inline __attribute__((always_inline)) void middle(long millis) { second(millis); }

KEEP void outer(long millis) { middle(millis); }

int main(int argc, char **argv)
{
	first(argc > 1 ? atol(argv[1]) : 50);
	outer(argc > 2 ? atol(argv[2]) : 150);
	return 0;
}
