// Reads the caller's event from a perf event array, and goes through a map's entries.
#include "libbpf.h"

struct { __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); __uint(key_size, 4); __uint(value_size, 4); __uint(max_entries, 5000); } counters SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 3); __type(key, __u32); __type(value, __u8); } letters SEC(".maps");

__u64 nanoseconds;

SEC("iter/task") int read_first(struct bpf_iter__task *ctx) {
    if (IS_READER(ctx->task))
        nanoseconds = bpf_perf_event_read(&counters, 0);
    return 0;
}

struct bpf_iter__bpf_map_elem { struct { void *seq; } *meta; void *map, *key, *value; };
SEC("?iter/bpf_map_elem") int spell(struct bpf_iter__bpf_map_elem *ctx) {
    void *letter = ctx->value;
    if (letter)
        bpf_seq_write(ctx->meta->seq, letter, 1);
    return 0;
}
