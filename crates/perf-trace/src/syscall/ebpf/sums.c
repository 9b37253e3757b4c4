/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Adds up system calls by thread, number, error and rough duration, so that no buffer can fill.
 * These are raw tracepoints, as the kernel skips the other kind while a map is being read.
 */
#include "common.h"

#define BPF_F_NO_PREALLOC 1
#define MOST_THREADS (1 << 16)
#define MOST_SUMS (1 << 19)
#define GREATEST_ERROR 4095
/* The durations of one sum share this many of their highest bits. */
#define KEPT_BITS 5
/* Squares are of this many of the bits after those. */
#define SQUARED_BITS 16
/* In the place of a call's number. */
#define UNKNOWN_CALL 0xffffffff

static long (*const bpf_get_current_comm)(void *to, u32 size) = (void *)16;
static long (*const bpf_get_ns_current_pid_tgid)(u64 device, u64 inode, void *ids,
						 u32 size) = (void *)120;

enum { BETWEEN_CALLS, IN_CALL, IN_OTHER_CALL, NEW, NOT_FOLLOWED };

struct thread {
	/* Tells it from all others, as its task and its number are used again. */
	u64 serial;
	u64 entry_time;
	u32 tid;
	u32 pid;
	u8 comm[16];
	/* Its latest call, with the half of the table that it had then. */
	u32 number;
	u16 first_row_of_call;
	u16 first_row;
	u64 state;
};

struct kind {
	u64 serial;
	/* The least duration that it can have, or all ones for calls whose entry was not seen. */
	u64 floor;
	u32 number;
	u16 first_row;
	u16 error;
};

struct sum {
	u64 count;
	u64 total;
	u64 least;
	u64 greatest;
	/* Of what each duration has above the floor, without the bits below SQUARED_BITS. */
	u64 squares;
};

struct growing_map {
	struct bpf_map_def definition;
	u32 flags;
};

/* By task, as a thread that calls exec may change its number. */
struct growing_map threads SEC("maps") = { { BPF_MAP_TYPE_HASH, 8, sizeof(struct thread), MOST_THREADS }, BPF_F_NO_PREALLOC };
/* By serial. The sums of these no longer change, so they can be taken out. */
struct growing_map ended SEC("maps") = { { BPF_MAP_TYPE_HASH, 8, sizeof(struct thread), MOST_THREADS }, BPF_F_NO_PREALLOC };
struct growing_map sums SEC("maps") = { { BPF_MAP_TYPE_HASH, sizeof(struct kind), sizeof(struct sum), MOST_SUMS }, BPF_F_NO_PREALLOC };

/* Where the saved registers have the call's number, plus one, or zero. */
const volatile u32 number_position;
const volatile u32 follows_children;
/* Whether the calls that are past the end of the table are traced. */
const volatile u32 traces_unknown;
/* Our PID namespace, unless that is the first. */
const volatile u64 namespace_device, namespace_inode;

/* How many threads have ended, and how many calls have found a map full. */
u64 ended_threads, lost_calls;
/* Set before the sums are read for the last time, so that they agree with the threads. */
volatile u32 is_stopped;

static struct thread *add_thread(u64 task, u16 state)
{
	struct thread thread = { .state = state };

	/* No two come about on one CPU in one nanosecond. */
	thread.serial = bpf_ktime_get_ns() << 12 ^ bpf_get_smp_processor_id();
	thread.first_row = first_row();
	bpf_map_update_elem(&threads, &task, &thread, 0);
	return bpf_map_lookup_elem(&threads, &task);
}

static void identify(struct thread *thread)
{
	u64 ids;

	bpf_get_current_comm(thread->comm, sizeof(thread->comm));
	/* It keeps its first number, though exec may give it its leader's. */
	if (thread->tid)
		return;
	if (namespace_inode) {
		bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &thread->tid, 8);
		return;
	}
	ids = bpf_get_current_pid_tgid();
	thread->tid = ids;
	thread->pid = ids >> 32;
}

static int is_wanted(const struct thread *thread)
{
	u64 row = (u64)thread->first_row + thread->number;

	return thread->number < NUMBERS && row < 2 * NUMBERS ? is_traced[row] : traces_unknown;
}

/* How many of its low bits are past KEPT_BITS. It does not branch, for the verifier's sake. */
static u32 dropped_bits(u64 duration)
{
	u64 rest = duration >> KEPT_BITS, bits = 0, step;

	for (u32 width = 32; width; width /= 2) {
		step = (-(rest >> width) >> 63) * width;
		asm volatile("" : "+r"(step));
		rest >>= step;
		bits += step;
	}
	return bits + rest;
}

static void count(const struct thread *thread, long result, u64 duration, int is_timed)
{
	struct kind kind = { thread->serial, -1, thread->number, thread->first_row_of_call };
	struct sum first = { .least = -1 }, *sum;
	u32 dropped = dropped_bits(duration);
	u64 above;

	if (is_timed)
		kind.floor = duration >> dropped << dropped;
	if (result < 0 && result >= -GREATEST_ERROR)
		kind.error = -result;
	sum = bpf_map_lookup_elem(&sums, &kind);
	if (!sum) {
		bpf_map_update_elem(&sums, &kind, &first, 0);
		sum = bpf_map_lookup_elem(&sums, &kind);
	}
	if (!sum) {
		__sync_fetch_and_add(&lost_calls, 1);
		return;
	}
	/* Only this thread has this key, so nothing need be atomic. */
	above = (duration - kind.floor) >> (dropped > SQUARED_BITS ? dropped - SQUARED_BITS : 0);
	sum->count++;
	sum->total += duration;
	sum->squares += above * above;
	if (duration < sum->least)
		sum->least = duration;
	if (duration > sum->greatest)
		sum->greatest = duration;
}

SEC("raw_tracepoint/sys_enter")
int perf_sum_entry(u64 *arguments)
{
	u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (is_stopped)
		return 0;
	if (!thread)
		thread = add_thread(task, NEW);
	if (!thread || thread->state == NOT_FOLLOWED)
		return 0;
	/* Its last exit was not shown to us, and its entry must not be taken for this one. */
	if (thread->state == IN_CALL)
		__sync_fetch_and_add(&lost_calls, 1);
	if (thread->state == NEW)
		identify(thread);
	thread->number = arguments[1];
	thread->first_row_of_call = thread->first_row;
	thread->state = is_wanted(thread) ? IN_CALL : IN_OTHER_CALL;
	if (thread->state == IN_CALL)
		thread->entry_time = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tracepoint/sys_exit")
int perf_sum_exit(u64 *arguments)
{
	u64 task = bpf_get_current_task(), now = bpf_ktime_get_ns();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (is_stopped)
		return 0;
	if (!thread)
		thread = add_thread(task, BETWEEN_CALLS);
	if (!thread) {
		__sync_fetch_and_add(&lost_calls, 1);
		return 0;
	}
	if (thread->state == NOT_FOLLOWED)
		return 0;
	identify(thread);
	if (thread->state == IN_CALL) {
		count(thread, arguments[1], now - thread->entry_time, 1);
	} else if (thread->state == BETWEEN_CALLS) {
		thread->number = UNKNOWN_CALL;
		thread->first_row_of_call = thread->first_row;
		if (number_position)
			bpf_probe_read_kernel(&thread->number, 4,
					      (void *)(arguments[0] + number_position - 1));
		if (is_wanted(thread))
			count(thread, arguments[1], 0, 0);
	}
	thread->state = BETWEEN_CALLS;
	return 0;
}

/* A new thread begins by returning from its parent's call, which is not one of its own. */
SEC("raw_tracepoint/task_newtask")
int perf_sum_fork(u64 *arguments)
{
	add_thread(arguments[0], follows_children ? NEW : NOT_FOLLOWED);
	return 0;
}

SEC("raw_tracepoint/sched_process_exec")
int perf_sum_exec(u64 *arguments)
{
	u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (thread)
		thread->first_row = first_row();
	return 0;
}

SEC("raw_tracepoint/sched_process_exit")
int perf_sum_end(u64 *arguments)
{
	u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread)
		return 0;
	if (thread->state != NOT_FOLLOWED) {
		identify(thread);
		bpf_map_update_elem(&ended, &thread->serial, thread, 0);
		__sync_fetch_and_add(&ended_threads, 1);
	}
	bpf_map_delete_elem(&threads, &task);
	return 0;
}
