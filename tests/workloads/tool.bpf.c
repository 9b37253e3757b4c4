/* An eBPF object that is a whole tool. At each getppid(2) it emits a message of each kind, and
 * counts. With -DSTRIPPED it relies on BTF alone for the types of its messages. */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

enum colour { RED, GREEN = 5 };
struct call {
	__u32 number;
	enum colour colour;
	char name[8];
	struct { short x, y; } point;
	unsigned low : 3, high : 4;
};
typedef struct { __u64 first, second, third, fourth, fifth; } totals;
struct key { __u32 parity; char name[4]; };

struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 1 << 20); } calls SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); __uint(key_size, 4); __uint(value_size, 4); } sums SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 8); __type(key, struct key); __type(value, __u64); } counts SEC(".maps");

const volatile enum colour colour = RED;
const volatile char name[8] = "nobody";
__u32 seen, ticks;
#ifdef STRIPPED
const struct call *unused_call;
const totals *unused_totals;
#endif

SEC("tp/syscalls/sys_enter_getppid") int on_call(void *ctx)
{
	struct call *call = bpf_ringbuf_reserve(&calls, sizeof *call, 0);
	if (!call)
		return 0;
	*call = (struct call){ ++seen, colour, {}, { -1, 2 }, 5, 9 };
	for (int index = 0; index < 8; index++)
		call->name[index] = name[index];
	bpf_ringbuf_submit(call, 0);
	bpf_ringbuf_output(&calls, "some text", 10, 0);

	totals sum = { seen, 2, 3, 4, 5 };
	bpf_perf_event_output(ctx, &sums, BPF_F_CURRENT_CPU, &sum, sizeof sum);

	struct key key = { seen % 2, "odd" };
	__u64 one = 1, *count = bpf_map_lookup_elem(&counts, &key);
	if (count)
		++*count;
	else
		bpf_map_update_elem(&counts, &key, &one, BPF_ANY);
	return 0;
}

SEC("uprobe") int waiting(void *ctx) { return seen += 100, 0; }
SEC("?perf_event") int on_tick(void *ctx) { return ticks++, 0; }
SEC("?tp/syscalls/sys_enter_getppid") int careless(void *ctx)
{
	struct key key = {};
	return *(__u64 *)bpf_map_lookup_elem(&counts, &key);
}

struct bpf_iter__task { struct { void *seq; } *meta; void *task; };
SEC("?iter/task") int list(struct bpf_iter__task *ctx)
{
	if (!ctx->task)
		bpf_seq_write(ctx->meta->seq, "the end \033[2J\n", 13);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
