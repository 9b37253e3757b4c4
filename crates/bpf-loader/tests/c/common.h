// Enough of the kernel's interface that the tests need no headers.
#define SEC(name) __attribute__((section(name), used))
#define NUMBER(name, value) int (*name)[value]
typedef unsigned int u32;
typedef unsigned long long u64;

static void *(*lookup)(void *map, const void *key) = (void *)1;
static long (*update)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static u64 (*current_ids)(void) = (void *)14;
static long (*output)(void *ctx, void *map, u64 flags, const void *data, u64 size) = (void *)25;
static u64 (*current_task)(void) = (void *)35;
static long (*read_kernel)(void *to, u32 size, const void *from) = (void *)113;
static long (*read_user_string)(void *to, u32 size, const void *from) = (void *)114;
#define THIS_CPU 0xffffffffULL

#ifndef LICENSE
#define LICENSE "Dual MIT/GPL"
#endif
char _license[] SEC("license") = LICENSE;

#ifndef SECTION
#define SECTION "syscalls:sys_enter_getsid"
#endif
