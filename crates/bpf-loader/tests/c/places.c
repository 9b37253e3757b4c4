// Programs that wait to be told where they go.
#include <linux/ptrace.h>

#include "libbpf.h"

#include <bpf/bpf_tracing.h>
#include <bpf/usdt.bpf.h>

__u64 hits, cookies, letters;
long arguments[4], argument_count;

static __noinline int count(void *ctx) {
    __sync_fetch_and_add(&hits, 1);
    __sync_fetch_and_add(&cookies, bpf_get_attach_cookie(ctx));
    return 0;
}

SEC("kprobe") int anywhere(void *ctx) { return count(ctx); }
SEC("tp") int at_tracepoint(void *ctx) { return count(ctx); }
SEC("?uprobe.multi") int at_many(void *ctx) { return count(ctx); }
SEC("tp_btf") int typed(__u64 *ctx) { return ctx[1] == SYSTEM_CALL ? hits++, 0 : 0; }

// The verifier refuses this one.
SEC("?tp/syscalls/sys_enter_getsid") int optional(void *ctx) { return *(int *)hits; }

SEC("uprobe.s") int BPF_KPROBE(sleepy, int n, void *request, const char *name) {
    char first = 0;
    bpf_copy_from_user(&first, 1, name);
    __sync_fetch_and_add(&letters, first == 'f');
    return 0;
}

SEC("usdt") int at_marker(struct pt_regs *ctx) {
    argument_count = bpf_usdt_arg_cnt(ctx);
    cookies = bpf_usdt_cookie(ctx);
    for (int index = 0; index < 4; index++) {
        long value;
        arguments[index] = bpf_usdt_arg(ctx, index, &value) ?: value;
    }
    return 0;
}
