/* A 32-bit x86 program with no C library, which has 100 page faults in `touch`. */
static volatile char pages[100][4096];

__attribute__((noinline)) void touch(void)
{
	for (int i = 0; i < 100; i++)
		pages[i][0] = 1;
}

void _start(void)
{
	touch();
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit(0) */
}
