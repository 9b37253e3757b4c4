// A program for each mistake that is explained. With -DMENDED, each has followed the advice.
#ifdef MENDED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#ifdef OTHER_LICENSE
#define LICENSE "Proprietary"
#endif
#endif
#include "libbpf.h"

struct task_struct { int pid, no_such_field; } KERNELS;
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 1); __type(key, int); __type(value, long); } table SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } ring SEC(".maps");
extern void no_such_function(void) __ksym __weak;

volatile unsigned long unknown;
char letters[16];
EITHER(const, ) volatile int setting = 1;

#ifdef OTHER_LICENSE
SEC("tp") int licence(void *ctx) { return bpf_get_current_task() > 0; }
#else
SEC("tp") int null(void *ctx) {
    int key = 0;
    long *value = bpf_map_lookup_elem(&table, &key);
    EITHER(, if (!value) return 0;)
    return *value; // null
}

SEC("tp") int address(void *ctx) {
    int number;
    EITHER(return *(int *)unknown, bpf_probe_read_kernel(&number, 4, (void *)unknown)); // address
    return number;
}

SEC("tp") int leak(void *ctx) {
    long *message = bpf_ringbuf_reserve(&ring, 8, 0);
    if (message)
        EITHER(*message = 1, bpf_ringbuf_discard(message, 0));
    return 0;
}

SEC("tp") int unbounded(void *ctx) {
    unsigned long index = unknown;
    EITHER(, if (index >= 16) return 0;)
    return letters[index]; // unbounded
}

SEC("tp") int past_the_end(void *ctx) { return letters[unknown & EITHER(255, 15)]; } // past_the_end

SEC("tp") int endless(void *ctx) {
    for (int round = 0; unknown && EITHER(1, round < 8); round++)
        ;
    return 0;
}

static __noinline int inner(void) {
    volatile char large[300];
    return large[unknown & 255] = 1;
}

SEC("tp") int deep(void *ctx) {
    EITHER(, static) volatile char large[300];
    large[unknown & 255] = 1;
    return inner() + large[0];
}

SEC("tp_btf/sys_enter") int context(__u64 *ctx) { return unknown = ctx[EITHER(5, 1)], 0; } // context

SEC(EITHER("uprobe", "uprobe.s")) int helper(void *ctx) { return bpf_copy_from_user(letters, 1, 0); } // helper

SEC("tp") int constant(void *ctx) { return *(volatile int *)&setting = 2; } // constant

SEC("iter/task") int result(void *ctx) { return EITHER(5, 0); } // result

SEC("tp") int argument(void *ctx) {
    int key = 0;
    return bpf_map_delete_elem(&table, EITHER((void *)(unknown | 1), &key)); // argument
}

SEC("tp") int late(void *ctx) {
    volatile long *message = bpf_ringbuf_reserve(&ring, 8, 0);
    if (!message)
        return 0;
    EITHER(, *message = 1);
    bpf_ringbuf_submit((void *)message, 0);
    EITHER(*message = 1, ); // late
    return 0;
}

SEC("tp") int varying(void *ctx) {
    void *message = bpf_ringbuf_reserve(&ring, EITHER(unknown & 15, 15), 0); // varying
    if (message)
        bpf_ringbuf_submit(message, 0);
    return 0;
}

EITHER(, static) __noinline int is_set(void *pointer) { return pointer != (void *)unknown; }
SEC("tp") int global(void *ctx) { return is_set(letters); }

SEC("tp") int kind(void *ctx) { return bpf_ringbuf_output(&EITHER(table, ring), letters, 1, 0); } // kind

SEC("tp") int writing(void *ctx) {
    struct task_struct *task = bpf_get_current_task_btf();
    return EITHER(task->pid = 1, unknown = task->pid); // writing
}

SEC("tp") int format(void *ctx) {
    EITHER(, static const) char text[] = "hi";
    return bpf_snprintf(letters, sizeof letters, text, 0, 0); // format
}

SEC("tp") __attribute__((naked)) int unset(void) { __asm__ volatile(EITHER("", "r0 = 0;") "exit"); }

SEC("tp") int field(void *ctx) {
    struct task_struct *task = bpf_get_current_task_btf();
    EITHER(, if (!bpf_core_field_exists(task->no_such_field)) return 0;)
    return task->no_such_field; // field
}

SEC("tp") int function(void *ctx) {
    EITHER(, if (no_such_function)) no_such_function(); // function
    return 0;
}
#endif
