/* Writes and allocates known amounts. The argument, 1 by default, multiplies the large ones.
 *
 *   small_writes  100 calls of write, with 10 bytes each
 *   large_writes    3 calls, with 50,000 bytes each
 *   empty_write     1 call, with none
 *   failed_writes   2 calls that fail, with 7 bytes each
 *   small_blocks  200 calls of malloc, for 24 bytes each
 *   large_blocks    2 calls, for 3,000,000,000 bytes each, which it does not touch
 *
 * With the argument 0, it only asks malloc three times for 2^63 - 1 bytes.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static char buffer[500000];
static void *volatile block;
static volatile long written;

KEEP void write_often(int file, int times, size_t size)
{
	while (times--)
		written += write(file, buffer, size);
}

KEEP void allocate_often(int times, size_t size)
{
	while (times--) {
		block = malloc(size);
		free(block);
	}
}

KEEP void small_writes(int file) { write_often(file, 100, 10); written++; }
KEEP void large_writes(int file, size_t scale) { write_often(file, 3, 50000 * scale); written++; }
KEEP void empty_write(int file) { write_often(file, 1, 0); written++; }
KEEP void failed_writes(void) { write_often(-1, 2, 7); written++; }
KEEP void small_blocks(void) { allocate_often(200, 24); written++; }
KEEP void large_blocks(size_t scale) { allocate_often(2, 3000000000 * scale); written++; }

int main(int argc, char **argv)
{
	int file = open("/dev/null", O_WRONLY);
	size_t scale = argc > 1 ? atoi(argv[1]) : 1;

	if (scale == 0) {
		allocate_often(3, INT64_MAX);
		return 0;
	}
	small_writes(file);
	large_writes(file, scale);
	empty_write(file);
	failed_writes();
	small_blocks();
	large_blocks(scale);
	return 0;
}
