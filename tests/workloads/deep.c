/* Spins for a fifth of a second of CPU time, under as many calls as its argument says. */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		while (clock() < CLOCKS_PER_SEC / 5)
			for (int i = 0; i < 1000000; i++)
				sink++;
	sink++;
}

int main(int argc, char **argv)
{
	descend(argc > 1 ? atoi(argv[1]) : 0);
	return 0;
}
