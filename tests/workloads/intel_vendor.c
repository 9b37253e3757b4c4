/* When preloaded, has CPUID name Intel as the maker, as perf records Intel PT on no other's processor.
 * The instruction is made to fault, and the handler answers for it.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define CPUID_INSTRUCTION 0xa20f

static void answer(int number, siginfo_t *details, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	unsigned leaf = registers[REG_RAX], a, b, c, d;

	(void)number, (void)details;
	if (*(unsigned short *)registers[REG_RIP] != CPUID_INSTRUCTION)
		abort();
	syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
	__cpuid_count(leaf, registers[REG_RCX], a, b, c, d);
	syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
	registers[REG_RAX] = a;
	registers[REG_RBX] = leaf ? b : signature_INTEL_ebx;
	registers[REG_RCX] = leaf ? c : signature_INTEL_ecx;
	registers[REG_RDX] = leaf ? d : signature_INTEL_edx;
	registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void begin(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = answer, .sa_flags = SA_SIGINFO }, NULL);
	syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
}

/* perf's own handler would take the place of ours. */
sighandler_t signal(int number, sighandler_t handler)
{
	sighandler_t (*real)(int, sighandler_t) = dlsym(RTLD_NEXT, "signal");

	return number == SIGSEGV ? SIG_DFL : real(number, handler);
}
