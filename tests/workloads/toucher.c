/* Causes one page fault on each of 60 pages, 64K apart from 0x70000000 on: 0 to 9 in the main
 * thread, 10 to 29 in another, and 30 to 59 in a child. Run by root, the child is user 1234 in
 * group 5678.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BASE ((char *)0x70000000)
enum { STEP = 0x10000, PAGES = 60 };

static void touch(int first, int end)
{
	for (int page = first; page < end; page++)
		*(volatile char *)(BASE + page * STEP) = 1;
}

static void *in_thread(void *unused)
{
	touch(10, 30);
	return unused;
}

int main(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, status;
	pthread_t thread;

	if (mmap(BASE, PAGES * STEP, PROT_READ | PROT_WRITE, flags, -1, 0) != BASE)
		return 1;
	/* One fault must not bring in the later pages too. */
	madvise(BASE, PAGES * STEP, MADV_NOHUGEPAGE);
	touch(0, 5);
	if (pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
		return 1;
	if (fork() == 0) {
		if (geteuid() == 0 && (setgid(5678) != 0 || setuid(1234) != 0))
			_exit(1);
		touch(30, PAGES);
		_exit(0);
	}
	if (wait(&status) < 0 || status != 0)
		return 1;
	touch(5, 10);
	return 0;
}
