// Maps of each shape, which are used at each getsid(2).
#include "libbpf.h"

struct key { __u8 kind; __u32 id; };
struct value { __u64 count; char names[2][4]; };

#define MAP(name, kind, entries, ...) \
    struct { __uint(type, BPF_MAP_TYPE_##kind); __uint(max_entries, entries); __VA_ARGS__ } name SEC(".maps")
MAP(counts, HASH, 4, __type(key, struct key); __type(value, struct value););
MAP(per_cpu, PERCPU_ARRAY, 1, __type(key, __u32); __type(value, __u32););
MAP(queue, QUEUE, 4, __type(value, __u16););
MAP(stacks, STACK_TRACE, 64, __uint(key_size, 4););
MAP(pinned, ARRAY, 1, __type(key, __u32); __type(value, __u64); __uint(pinning, LIBBPF_PIN_BY_NAME););

struct inner { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, __u32); __type(value, __u64); };
struct inner first SEC(".maps"), second SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 3);
    __type(key, __u32);
    __array(values, struct inner);
} outer SEC(".maps") = {.values = {[0] = &first, [2] = &second}};

int continued(void *ctx);
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __array(values, int(void *));
} jumps SEC(".maps") = {.values = {[1] = continued}};

const volatile __u32 id = 1;
__u32 step = 1;
__u64 tail_calls;
long kernel_stack, user_stack;

static void add(void *map, __u32 index) {
    __u64 *count = bpf_map_lookup_elem(map, &index);
    if (count)
        __sync_fetch_and_add(count, step);
}

SEC("tp") int continued(void *ctx) {
    __sync_fetch_and_add(&tail_calls, 1);
    return 1;
}

AT_GETSID int fill(void *ctx) {
    struct key key;
    __builtin_memset(&key, 0, sizeof key);
    key.kind = 2, key.id = id;
    struct value fresh = {0, {"ab", "cd"}};
    bpf_map_update_elem(&counts, &key, &fresh, BPF_NOEXIST);
    struct value *value = bpf_map_lookup_elem(&counts, &key);
    __u32 zero = 0, two = 2, *own = bpf_map_lookup_elem(&per_cpu, &zero);
    void *held = bpf_map_lookup_elem(&outer, &two);
    if (!value || !own || !held)
        return 1;
    __sync_fetch_and_add(&value->count, step);
    *own += step;
    add(held, 0);
    add(&pinned, 0);
    kernel_stack = bpf_get_stackid(ctx, &stacks, 0);
    bpf_tail_call(ctx, &jumps, 1);
    return 1;
}

SEC("uprobe") int take_stack(void *ctx) {
    user_stack = bpf_get_stackid(ctx, &stacks, BPF_F_USER_STACK);
    return 0;
}
