/* Calls `ask`, and in it getppid(2), as often as its argument says, and then spins for 0.2 s. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) void ask(void) { getppid(); }

int main(int argc, char **argv)
{
	for (int round = atoi(argv[argc - 1]); round > 0; round--)
		ask();
	while (clock() < CLOCKS_PER_SEC / 5)
		;
	return 0;
}
