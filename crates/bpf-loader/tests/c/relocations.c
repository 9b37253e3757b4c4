// Writes the answer to each kind of CO-RE relocation, for types that are declared wrongly on purpose.
#include "libbpf.h"

typedef int pid_t;
struct list_head { struct list_head *prev, *next; } KERNELS;
struct task_struct {
    char comm[16];
    int no_such_field;
    struct { union { int tgid; }; };
    unsigned sched_reset_on_fork : 5;
    unsigned long long flags;
    struct list_head tasks;
    unsigned policy;
} KERNELS;
struct task_struct___wrong { struct list_head tgid; char comm[64]; } KERNELS;
struct no_such_type { int field; } KERNELS;
enum pid_type___ours { NO_SUCH_VALUE, PIDTYPE_SID___ours };
// The test turns these questions of existence into matches, which clang 14 cannot write.
struct list_head___fewer { struct list_head *next; };
struct list_head___more { struct list_head *next, *other; };
struct list_head___retyped { long next; };
struct task_struct___unsigned { unsigned tgid; };
struct task_struct___short { char comm[4]; };
struct task_struct___nested { struct list_head___fewer tasks; pid_t tgid; };
enum pid_type___part { PIDTYPE_PID___part };

SEC("iter/task") int answer(struct bpf_iter__task *ctx) {
    struct task_struct *task = ctx->task;
    if (!IS_READER(task))
        return 0;
    struct task_struct___wrong *wrong = (void *)task;
    struct no_such_type *absent = (void *)task;
    __u64 answers[] = {
        task->tgid,
        task->comm[1],
        bpf_core_field_exists(task->tasks.next),
        bpf_core_field_exists(task->no_such_field) ? task->no_such_field : 7,
        bpf_core_field_exists(wrong->tgid),
        bpf_core_field_exists(wrong->comm[20]),
        bpf_core_field_exists(absent->field),
        bpf_core_field_size(wrong->comm),
        __builtin_preserve_field_info(task->tgid, BPF_FIELD_SIGNED),
        BPF_CORE_READ_BITFIELD_PROBED(task, sched_reset_on_fork),
        // The kernel's has 32 bits, so the load must shrink.
        task->flags >> 32,
        bpf_core_type_size(struct list_head___more),
        bpf_core_type_size(struct no_such_type),
        bpf_core_enum_value_exists(enum pid_type___ours, NO_SUCH_VALUE),
        bpf_core_enum_value(enum pid_type___ours, PIDTYPE_SID___ours),
        bpf_core_type_exists(struct no_such_type),
        bpf_core_type_exists(struct list_head___fewer),
        bpf_core_type_exists(struct list_head___more),
        bpf_core_type_exists(struct list_head___retyped),
        bpf_core_type_exists(struct task_struct___unsigned),
        bpf_core_type_exists(struct task_struct___short),
        bpf_core_type_exists(struct task_struct___nested),
        bpf_core_type_exists(enum pid_type___part),
        // Only another loader can tell what these should be.
        bpf_core_type_id_kernel(struct list_head___more),
        bpf_core_type_id_local(struct list_head___more),
        bpf_core_field_offset(task[2].tasks.prev),
        __builtin_preserve_field_info(task->sched_reset_on_fork, BPF_FIELD_LSHIFT_U64),
    };
    bpf_seq_write(ctx->meta->seq, answers, sizeof answers);
    return 0;
}
