#include <stdio.h>

int __greet(const char *name) { return puts(name); }
int greet(const char *) __attribute__((weak, alias("__greet")));
int __sum(int a) { return a + 1; }
int sum(int) __attribute__((alias("__sum")));
int sum_longer(int) __attribute__((alias("__sum")));

static int chosen(void) { return 1; }
static void *resolver(void) { return chosen; }
static int indirect(void) __attribute__((ifunc("resolver")));
int calls_indirect(void) { return indirect(); }

__asm__(".text\n"
        ".type outer, %function\n .type inner, %function\n .type unsized, %function\n"
        "outer: .skip 16\n"
        "inner: .skip 16\n .size inner, 16\n"
        ".skip 16\n .size outer, 48\n"
        ".skip 16\n"
        "unsized: .skip 32\n"
        "label: .skip 16\n");
