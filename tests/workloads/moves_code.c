/* Copies its code to anonymous memory at the same address, as programs do to get huge pages, and
 * spins in outer -> hot. Built with -DLIBRARY it has no main.
 *
 *   MODE [go]     `replace` maps over the code; `remap` moves a copy there. With `go` it prints
 *                 "ready" and spins until it is killed.
 *   jit LIBRARY   Unloads the library, and runs generated code where its `hot` was.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define HUGE_PAGE (2ul << 20)
#define MOVED __attribute__((noinline, section("moved")))

void outer(void);
void *huge_page(void);

#ifndef NO_HOT_CODE
/* The section fills a huge page, so that the code which moves it is elsewhere. */
__asm__(".pushsection moved, \"ax\"\n.balign 2 << 20\n.subsection 1\n.balign 2 << 20\n.popsection");

MOVED static void hot(void) {
    for (volatile int step = 0; step < 5000000; step++) {}
}

MOVED void outer(void) {
    hot();
    __asm__ volatile("");
}

void *huge_page(void) { return (void *)((uintptr_t)hot & ~(HUGE_PAGE - 1)); }
#endif

#ifndef LIBRARY
static void *anonymous(void *at, int protection) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0);
    void *page = mmap(at, HUGE_PAGE, protection, flags, -1, 0);
    madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
    return page;
}

int main(int argc, char **argv) {
    void (*spin)(void) = outer;
    char *page = huge_page(), *copy = anonymous(NULL, PROT_READ | PROT_WRITE);
    void *library = NULL;
    if (!strcmp(argv[1], "jit")) {
        library = dlopen(argv[2], RTLD_NOW);
        spin = dlsym(library, "outer");
        page = ((void *(*)(void))dlsym(library, "huge_page"))();
    }
    memcpy(copy, page, HUGE_PAGE);
    if (library) dlclose(library);
    if (!strcmp(argv[1], "remap")) {
        mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC);
        mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page);
    } else {
        memcpy(anonymous(page, PROT_READ | PROT_WRITE | PROT_EXEC), copy, HUGE_PAGE);
        mprotect(page, HUGE_PAGE, PROT_READ | PROT_EXEC);
    }
    __builtin___clear_cache(page, page + HUGE_PAGE);

    int is_endless = !strcmp(argv[argc - 1], "go");
    if (is_endless) puts("ready"), fflush(stdout);
    clock_t end = clock() + CLOCKS_PER_SEC / 4;
    while (is_endless || clock() < end) spin();
}
#endif
