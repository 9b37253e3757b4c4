// Writes what the kernel's options, variables and functions give.
#include "libbpf.h"

struct task_struct { int pid; } KERNELS;
extern unsigned LINUX_KERNEL_VERSION __kconfig;
extern bool LINUX_HAS_BPF_COOKIE __kconfig;
extern int CONFIG_HZ __kconfig;
extern enum libbpf_tristate CONFIG_BPF_SYSCALL __kconfig;
extern char CONFIG_DEFAULT_HOSTNAME[4] __kconfig;
extern bool CONFIG_NO_SUCH_OPTION __kconfig __weak;
extern bool LINUX_HAS_NO_SUCH_FEATURE __kconfig __weak;
extern const void schedule __ksym;
extern const void no_such_address __ksym __weak;
extern const int no_such_variable __ksym __weak;
extern void no_such_function(void) __ksym __weak;
extern struct task_struct *bpf_task_from_pid(int pid) __ksym __weak;
extern void bpf_task_release___flavor(struct task_struct *task) __ksym __weak;

SEC("iter/task") int answer(struct bpf_iter__task *ctx) {
    struct task_struct *task = ctx->task;
    if (!IS_READER(task))
        return 0;
    struct task_struct *found = bpf_task_from_pid ? bpf_task_from_pid(task->pid) : 0;
    __u64 answers[] = {
        LINUX_HAS_BPF_COOKIE,
        CONFIG_BPF_SYSCALL,
        CONFIG_NO_SUCH_OPTION + LINUX_HAS_NO_SUCH_FEATURE,
        (__u64)&no_such_address,
        &no_such_variable ? no_such_variable : 7,
        found && found->pid == task->pid,
        CONFIG_HZ,
        (__u64)&schedule,
        LINUX_KERNEL_VERSION,
        CONFIG_DEFAULT_HOSTNAME[1],
    };
    if (found)
        bpf_task_release___flavor(found);
    if (no_such_function)
        no_such_function();
    bpf_seq_write(ctx->meta->seq, answers, sizeof answers);
    return 0;
}
