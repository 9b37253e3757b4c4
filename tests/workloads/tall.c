/* Has page faults in known numbers, under stacks that are taller than a terminal.
 *
 *     main -> rare                           1
 *     main -> shallow -> target            100
 *     main -> 60 of descend -> target      300
 *     main -> 40 of descend -> bystander   200
 *     main -> with_a_long_name_xx..._end    50
 *     main -> bulk                         as many as the argument says, or 400
 */
#include <stdlib.h>
#include <sys/mman.h>

#define KEEP __attribute__((noipa))
#define TEN_TIMES(text) text text text text text text text text text text

static char *page;

#define FAULT(count) \
	for (int i = 0; i < (count); i++) { \
		*(volatile char *)page = 1; \
		madvise(page, 1, MADV_DONTNEED); \
	}

void long_name(int count) __asm__("with_a_long_name_" TEN_TIMES(TEN_TIMES("xxx")) "_end");

KEEP void long_name(int count) { FAULT(count) }
KEEP void rare(int count) { FAULT(count) }
KEEP void target(int count) { FAULT(count) }
KEEP void bystander(int count) { FAULT(count) }
KEEP void bulk(int count) { FAULT(count) }
KEEP void shallow(int count) { target(count); }

KEEP void descend(int depth, void (*leaf)(int), int count)
{
	if (depth > 1)
		descend(depth - 1, leaf, count);
	else
		leaf(count);
}

int main(int argc, char **argv)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return 1;
	rare(1);
	shallow(100);
	descend(60, target, 300);
	descend(40, bystander, 200);
	long_name(50);
	bulk(argc > 1 ? atoi(argv[1]) : 400);
	return 0;
}
