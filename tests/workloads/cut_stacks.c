/* Spins in `spin`, on a stack that is hard to follow. The argument says in which way:
 *   untouched  under a large buffer that is never used
 *   huge       under a buffer that is used, and is larger than any copy of the stack
 *   altstack   in a signal handler that has a stack of its own
 *   damaged    under a function whose unwind table is wrong
 *   stray      under a function that keeps data in any register that it may
 *   context    on a stack from makecontext, which is whole
 *   thread     in a thread, whose stack is whole
 *   exec       in none: the program only replaces itself, many times
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;

KEEP void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		for (int i = 0; i < 1000000; i++)
			sink++;
}

KEEP void untouched(void)
{
	volatile char buffer[20000];
	buffer[0] = 1;
	spin();
	sink += buffer[0];
}

KEEP void huge(void)
{
	volatile char buffer[100000];
	for (size_t i = 0; i < sizeof buffer; i += 1000)
		buffer[i] = 1;
	spin();
	sink += buffer[0];
}

KEEP void handler(int number)
{
	spin();
	sink += number;
}

KEEP void altstack(void)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL))
		exit(2);
	raise(SIGUSR1);
	sink++;
}

KEEP void damaged(void)
{
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
	/* DW_CFA_def_cfa_expression, with a jump to itself. */
	__asm__ volatile(".cfi_remember_state; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff" ::: "memory");
	spin();
	__asm__ volatile(".cfi_restore_state" ::: "memory");
#endif
	sink++;
}

/* What looks like a chain of frames, with return addresses at which there is no code. */
static long list[] = { (long)&list[2], 0x1111, (long)&list[4], 0x2222, 0, 0x3333 };
static long *volatile head = list;

KEEP void stray(void)
{
	long *a = head, *b = head, *c = head, *d = head, *e = head, *f = head;
	spin();
	head = a, head = b, head = c, head = d, head = e, head = f;
}

KEEP void *thread(void *unused)
{
	spin();
	sink++;
	return unused;
}

#ifdef __GLIBC__
KEEP void context(void)
{
	ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	inner.uc_link = &outer;
	makecontext(&inner, (void (*)(void))handler, 1, 0);
	swapcontext(&outer, &inner);
}
#endif

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t id;
	if (!strcmp(mode, "untouched"))
		untouched();
	else if (!strcmp(mode, "huge"))
		huge();
	else if (!strcmp(mode, "altstack"))
		altstack();
	else if (!strcmp(mode, "damaged"))
		damaged();
	else if (!strcmp(mode, "stray"))
		stray();
#ifdef __GLIBC__
	else if (!strcmp(mode, "context"))
		context();
#endif
	else if (!strcmp(mode, "thread"))
		return pthread_create(&id, NULL, thread, NULL) || pthread_join(id, NULL);
	else if (!strcmp(mode, "exec") && clock() < CLOCKS_PER_SEC / 5)
		execv(argv[0], argv);
	else if (strcmp(mode, "exec"))
		spin();
	sink++;
	return 0;
}
