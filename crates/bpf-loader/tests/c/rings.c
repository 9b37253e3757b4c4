// Each run of `emit` sends `count` numbered messages. `sum` adds up those that it is sent.
#include "libbpf.h"

struct event { __u64 number; char text[12]; };

struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 1000); } events SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_USER_RINGBUF); __uint(max_entries, 1000); } orders SEC(".maps");

__u32 count = 100;
__u64 next, dropped, total;

static long emit_one(__u32 index, void *unused) {
    struct event *event = bpf_ringbuf_reserve(&events, sizeof *event, 0);
    if (!event)
        return dropped++, 0;
    *event = (struct event){next++, "hello"};
    bpf_ringbuf_submit(event, 0);
    return 0;
}

SEC("iter/task") int emit(struct bpf_iter__task *ctx) {
    if (IS_READER(ctx->task))
        bpf_loop(count, emit_one, 0, 0);
    return 0;
}

// Takes back each odd number.
static long emit_even(__u32 index, void *unused) {
    __u64 *number = bpf_ringbuf_reserve(&events, sizeof *number, 0);
    if (!number)
        return 0;
    *number = next++;
    if (*number % 2)
        bpf_ringbuf_discard(number, 0);
    else
        bpf_ringbuf_submit(number, 0);
    return 0;
}

SEC("iter/task") int sift(struct bpf_iter__task *ctx) {
    if (IS_READER(ctx->task))
        bpf_loop(count, emit_even, 0, 0);
    return 0;
}

static long add_one(struct bpf_dynptr *message, void *unused) {
    __u32 *words = bpf_dynptr_data(message, 0, 12);
    total += words ? words[2] : 0;
    return 0;
}

SEC("iter/task") int sum(struct bpf_iter__task *ctx) {
    if (IS_READER(ctx->task))
        bpf_user_ringbuf_drain(&orders, add_one, 0, 0);
    return 0;
}
