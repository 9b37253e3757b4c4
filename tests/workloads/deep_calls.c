/* For each argument, calls getppid 20 times under that many calls. */
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		for (int i = 0; i < 20; i++)
			getppid();
	sink++;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		descend(atoi(argv[i]));
	return 0;
}
