// Uses what only a guest's kernel has: kprobes, variables in its BTF, and the module 9p.
#include "libbpf.h"

struct v9fs_session_info { unsigned maxdata; } KERNELS;
struct rq { int cpu; } KERNELS;
extern const struct rq runqueues __ksym;

__u64 opens, session_size, own_queues, entries, returns, cookies;

SEC("fentry/v9fs_file_open") int in_module(void *ctx) {
    struct rq *queue = bpf_this_cpu_ptr(&runqueues);
    own_queues += queue->cpu == bpf_get_smp_processor_id();
    session_size = bpf_core_type_size(struct v9fs_session_info);
    opens++;
    return 0;
}

SEC("kprobe.multi/*_sys_gets?d") int at_many(void *ctx) {
    entries++;
    return 0;
}

SEC("kretprobe.multi") int after_many(void *ctx) {
    returns++;
    cookies += bpf_get_attach_cookie(ctx);
    return 0;
}
