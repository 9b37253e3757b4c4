// For objects that are written as libbpf's users write them.
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#ifndef LICENSE
#define LICENSE "Dual MIT/GPL"
#endif
char _license[] SEC("license") = LICENSE;

#define KERNELS __attribute__((preserve_access_index))
#define AT_GETSID SEC("tp/syscalls/sys_enter_getsid")

struct bpf_iter__task {
    struct { void *seq; } *meta;
    struct task_struct *task;
};

// An iterator is called for every task. This is true of one call: that for the thread that reads.
#define IS_READER(task) ((task) && (long)(task) == (long)bpf_get_current_task())
