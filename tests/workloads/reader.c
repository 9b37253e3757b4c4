/* Reads pieces of its own file, with four system calls a round: dup, lseek, read and close.
 *
 *   reader ROUNDS
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char buffer[4096];
	int file = open("/proc/self/exe", O_RDONLY);
	if (argc != 2 || file < 0)
		return 1;

	for (long round = atol(argv[1]); round > 0; round--) {
		int copy = dup(file);
		lseek(copy, round * 61 % 8192, SEEK_SET);
		if (read(copy, buffer, 1 + round * 37 % sizeof buffer) < 0)
			return 1;
		close(copy);
	}
	return 0;
}
