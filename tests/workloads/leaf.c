/* Spends half a second in a function that makes no frame record on arm64. */
#include <time.h>

static volatile long sink;

__attribute__((noipa)) static void leaf(void)
{
	for (int round = 0; round < 1000000; round++)
		sink++;
}

__attribute__((noipa)) static void caller(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		leaf();
}

int main(void)
{
	caller();
	return 0;
}
