/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Reports the wake-ups of the recorded threads, whoever makes them, and of no others. An event that
 * follows a thread cannot: it runs only while that thread does. Rebuild with
 * `cargo xtask build-ebpf`.
 */
#include "perf_bpf.h"

char _license[] SEC("license") = "Dual MIT/GPL";
/* Lets a test tell that the object is older than this file. */
__asm__(".ident \"" SOURCE_STAMP "\"");

#define BPF_MAP_TYPE_PERCPU_ARRAY 6
#define BPF_NOEXIST 1
#define MOST_THREADS 65536
/* The kernel's usual limit. */
#define MOST_FRAMES 127
/* In place of a waker's thread. Zero is a waker that is not known. */
#define INTERRUPT 0xffffffff
/* Any other result would take the hit away from other tracers. */
#define KEEP_HIT 1

static long (*const bpf_map_delete_elem)(void *map, const void *key) = (void *)3;
static long (*const bpf_get_current_comm)(void *to, u32 size) = (void *)16;
static long (*const bpf_get_stack)(void *context, void *to, u32 size, u64 flags) = (void *)67;
static long (*const bpf_get_ns_current_pid_tgid)(u64 device, u64 inode, void *ids,
						 u32 size) = (void *)120;

struct waker {
	u32 tid;
	u32 pid;
};

struct thread {
	/* Who is waking it. */
	struct waker waker;
	/* The kernel's sum of its waits for a CPU when it last left one, or zero. */
	u64 run_delay;
};

struct wakeup {
	/* By the kernel's own number. */
	u32 woken;
	struct waker waker;
	/* In halves, the low one first, so that nothing is padded. */
	u32 run_delay[2];
};

/* What is running when a thread is woken. Only the frames that are in use are sent. */
struct waking {
	u32 woken;
	struct waker running;
	u32 is_interrupt;
	char comm[16];
	u64 frames[MOST_FRAMES];
};

/* By the kernel's own numbers. */
struct bpf_map_def threads SEC("maps") = { BPF_MAP_TYPE_HASH, 4, sizeof(struct thread), MOST_THREADS };
struct bpf_map_def task_context SEC("maps") = { BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(u64), 1 };
struct bpf_map_def scratch SEC("maps") = { BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(struct waking), 1 };
struct bpf_map_def wakeups SEC("maps") = { BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 0 };

/* Where the two tracepoints have the woken thread. */
const volatile u32 woken_offset;
/* Where a task has `sched_info.run_delay`, or zero. */
const volatile u32 run_delay_offset;
/* Whether the whole system is recorded. */
const volatile u32 everyone;
/* Whether the kernel's part of each waker's stack is wanted. */
const volatile u32 with_stacks;
/* The recorder's PID namespace, unless that is the first. */
const volatile u64 namespace_device, namespace_inode;

/* Runs on an event that the recorded threads have and pass on, so it sees just those. */
SEC("perf_event")
int perf_departure(void *context)
{
	u32 tid = bpf_get_current_pid_tgid();
	struct thread unknown = {};

	if (!bpf_map_lookup_elem(&threads, &tid))
		bpf_map_update_elem(&threads, &tid, &unknown, 0);
	return 0;
}

/* The kernel builds a tracepoint's fields in one of several buffers, by whether it is in a task or
 * in an interrupt. A switch is always in a task, so this learns which buffer that is. */
SEC("tracepoint/sched/sched_switch")
int perf_switch(void *context)
{
	u32 first = 0, tid = bpf_get_current_pid_tgid();
	u64 *buffer = bpf_map_lookup_elem(&task_context, &first);
	struct thread *leaving = bpf_map_lookup_elem(&threads, &tid);

	if (buffer)
		*buffer = (u64)context;
	if (leaving && run_delay_offset)
		bpf_probe_read_kernel(&leaving->run_delay, sizeof(leaving->run_delay),
				      (void *)(bpf_get_current_task() + run_delay_offset));
	return KEEP_HIT;
}

SEC("tracepoint/sched/sched_process_exit")
int perf_exit(void *context)
{
	u32 tid = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&threads, &tid);
	return KEEP_HIT;
}

static inline __attribute__((always_inline)) void send_waking(void *context, u32 woken,
							      struct waker running, u32 is_interrupt)
{
	u32 first = 0;
	struct waking *waking = bpf_map_lookup_elem(&scratch, &first);
	u64 size;

	if (!waking)
		return;
	waking->woken = woken;
	waking->running = running;
	waking->is_interrupt = is_interrupt;
	bpf_get_current_comm(waking->comm, sizeof(waking->comm));
	size = bpf_get_stack(context, waking->frames, sizeof(waking->frames), 0);
	if (size > sizeof(waking->frames))
		size = 0;
	size += __builtin_offsetof(struct waking, frames);
	bpf_perf_event_output(context, &wakeups, BPF_F_CURRENT_CPU, waking, size);
}

/* This runs in the waker. */
SEC("tracepoint/sched/sched_waking")
int perf_waking(void *context)
{
	u32 woken = 0, first = 0, is_interrupt;
	struct waker current = {};
	struct thread unknown = {}, *thread;
	u64 ids, *buffer = bpf_map_lookup_elem(&task_context, &first);

	bpf_probe_read_kernel(&woken, sizeof(woken), context + woken_offset);
	if (everyone)
		bpf_map_update_elem(&threads, &woken, &unknown, BPF_NOEXIST);
	thread = bpf_map_lookup_elem(&threads, &woken);
	if (!thread || !buffer || !*buffer)
		return KEEP_HIT;
	if (namespace_inode) {
		bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &current,
					    sizeof(current));
	} else {
		ids = bpf_get_current_pid_tgid();
		current.tid = ids;
		current.pid = ids >> 32;
	}
	is_interrupt = *buffer != (u64)context;
	if (with_stacks)
		send_waking(context, woken, current, is_interrupt);
	if (is_interrupt)
		current = (struct waker){ .tid = INTERRUPT };
	thread->waker = current;
	return KEEP_HIT;
}

/* This runs once the thread is on a run queue, perhaps on another CPU. */
SEC("tracepoint/sched/sched_wakeup")
int perf_wakeup(void *context)
{
	struct wakeup wakeup = {};
	struct waker nobody = {};
	struct thread *thread;

	bpf_probe_read_kernel(&wakeup.woken, sizeof(wakeup.woken), context + woken_offset);
	thread = bpf_map_lookup_elem(&threads, &wakeup.woken);
	if (thread) {
		wakeup.waker = thread->waker;
		wakeup.run_delay[0] = thread->run_delay;
		wakeup.run_delay[1] = thread->run_delay >> 32;
		thread->waker = nobody;
	}
	if (thread || everyone)
		bpf_perf_event_output(context, &wakeups, BPF_F_CURRENT_CPU, &wakeup, sizeof(wakeup));
	return KEEP_HIT;
}
