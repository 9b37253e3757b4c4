/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Reads, at the moment of a sample, what the sample's copy of the stack does not hold: CPython's
 * frames, and the stack of the goroutine that a Go thread has left. `mod.rs` has the same structures,
 * and `python/walk.rs` the same walk. Rebuild with `cargo xtask build-ebpf`.
 *
 * The verifier checks a function that is not static just once, and follows every turn of a loop. So
 * each step is such a function, with its state in `scratch`, and long loops are two short ones.
 * Calls may nest eight deep.
 */
#include "perf_bpf.h"

char _license[] SEC("license") = "Dual MIT/GPL";
/* Lets a test tell that the object is older than this file. */
__asm__(".ident \"" SOURCE_STAMP "\"");

#define STEP __attribute__((noinline))
#define INLINE static __attribute__((always_inline))
#define LOOP _Pragma("clang loop unroll(disable)") for

#define BPF_MAP_TYPE_PERCPU_ARRAY 6
#define BPF_MAP_TYPE_RINGBUF 27
#define BPF_RB_NO_WAKEUP 1
#define KEEP_SAMPLE 1

#define ABSENT 0xffffffff
#define MOST_PROCESSES 4096
#define THREAD_SLOTS 4096
#define CODE_SLOTS (1 << 17)
#define MOST_FRAMES 2000
#define LARGEST_GO_STACK (MOST_FRAMES * sizeof(struct frame))
#define BLOCK_SIZE 512
#define MOST_BLOCKS 64
/* No code object's fixed part is larger, and no string's. */
#define CODE_SIZE 256
#define TEXT_HEADER_SIZE 80
/* A frame's owner from which on it only marks where the evaluator was called. */
#define OWNED_BY_C_STACK 3
#define UNKNOWN_PLACE 1

static long (*const bpf_get_ns_current_pid_tgid)(u64 device, u64 inode, void *ids,
						 u32 size) = (void *)120;
static long (*const bpf_ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static void *(*const bpf_ringbuf_reserve)(void *ring, u64 size, u64 flags) = (void *)131;
static void (*const bpf_ringbuf_submit)(void *data, u64 flags) = (void *)132;
static void (*const bpf_ringbuf_discard)(void *data, u64 flags) = (void *)133;

/* Offsets, as `python/layout.rs` explains them. */
struct python {
	u32 interpreters, interpreter_next, interpreter_threads;
	u32 thread_next, thread_id, thread_frame, thread_cframe, cframe_frame, cframe_previous;
	u32 frame_previous, frame_code, frame_instruction, frame_is_entry, frame_owner, frame_copy;
	u32 code_name, code_file, code_first_line, code_lines, code_instructions, code_copies;
	u32 text_length, ascii_size, bytes_size, bytes_data;
};

struct settings {
	/* Tells this process's code objects from those of others. */
	u64 salt;
	/* The address of `_PyRuntime`, or zero. */
	u64 python_runtime;
	/* In the kernel's `task_struct`. */
	u32 thread_pointer;
	/* From the thread pointer to Go's `g`, and from its `m` to `curg`, or zero. */
	int go_current;
	u32 go_goroutine;
	struct python python;
};

enum kind { PYTHON_WHOLE, PYTHON_CUT, PYTHON_TORN, BLOCK, CODE, GOROUTINE };

struct header {
	u32 tid, pid;
	u64 began, ended;
	u64 kind;
	/* A code object's key and an address; or a goroutine's instruction and stack pointers. */
	u64 first, second;
};

struct frame {
	u64 code_key;
	int instruction;
	/* If the evaluator was called for this frame, the lower half of an address in that call's. */
	u32 entry;
};

struct scratch {
	struct settings settings;
	u32 is_in_use, count;
	u64 thread_pointer, interpreter, thread, frame, cframe, earlier_frame, steps;
	u64 code, code_key;
	/* The message. */
	struct header header;
	struct frame frames[MOST_FRAMES];
};

struct known_thread {
	u64 tid, state;
};

struct bpf_map_def processes SEC("maps") = { BPF_MAP_TYPE_HASH, 4, sizeof(struct settings), MOST_PROCESSES };
struct bpf_map_def scratches SEC("maps") = { BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(struct scratch), 1 };
/* Two caches, in which a new entry takes the place of another. */
struct bpf_map_def threads SEC("maps") = { BPF_MAP_TYPE_ARRAY, 4, sizeof(struct known_thread), THREAD_SLOTS };
struct bpf_map_def described SEC("maps") = { BPF_MAP_TYPE_ARRAY, 4, sizeof(u64), CODE_SLOTS };
struct bpf_map_def messages SEC("maps") = { BPF_MAP_TYPE_RINGBUF, 0, 0, 1 << 22 };

/* The recorder's PID namespace, unless that is the first. */
const volatile u64 namespace_device, namespace_inode;

enum { GO_ON, DONE };

INLINE void *slot(void *map, u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

#define WITH_SCRATCH                               \
	struct scratch *s = slot(&scratches, 0);   \
	if (!s)                                    \
		return DONE;                       \
	__attribute__((unused)) const struct python *at = &s->settings.python

/* What cannot be read is zero. */
#define READ(type, address)                                                     \
	({                                                                      \
		type value;                                                     \
		bpf_probe_read_user(&value, sizeof value, (void *)(address));   \
		value;                                                          \
	})
#define WORD(address) READ(u64, address)

INLINE u64 mix(u64 key, u64 value)
{
	key = (key ^ value) * 0x9e3779b97f4a7c15;
	return key ^ key >> 32;
}

/* Takes the innermost frame of `s->thread`, if that is this thread's state and has any. */
STEP int enter_thread(void)
{
	WITH_SCRATCH;
	/* A `pthread_t` is the thread pointer, or on arm64 a little below it. */
	if (s->thread_pointer - WORD(s->thread + at->thread_id) >= 4096)
		return GO_ON;
	s->cframe = at->thread_cframe == ABSENT ? 0 : WORD(s->thread + at->thread_cframe);
	s->frame = WORD(at->thread_frame == ABSENT ? s->cframe + at->cframe_frame :
						     s->thread + at->thread_frame);
	return s->frame ? DONE : GO_ON;
}

STEP int try_next_thread(void)
{
	WITH_SCRATCH;
	if (!s->thread) {
		if (!s->interpreter)
			return DONE;
		s->thread = WORD(s->interpreter + at->interpreter_threads);
		s->interpreter = WORD(s->interpreter + at->interpreter_next);
	} else {
		s->thread = WORD(s->thread + at->thread_next);
	}
	return s->thread ? enter_thread() : GO_ON;
}

STEP int try_some_threads(void)
{
	LOOP (int i = 0; i < 64; i++)
		if (try_next_thread())
			return DONE;
	return GO_ON;
}

/* Sends the block that holds `address`, and says whether the ring was full. No block spans two pages. */
STEP int send_block(u64 address)
{
	WITH_SCRATCH;
	struct header *block = bpf_ringbuf_reserve(&messages, sizeof *block + BLOCK_SIZE, 0);

	if (!block)
		return DONE;
	*block = s->header;
	block->kind = BLOCK;
	block->first = s->code_key;
	block->second = address & -BLOCK_SIZE;
	if (bpf_probe_read_user(block + 1, BLOCK_SIZE, (void *)block->second))
		bpf_ringbuf_discard(block, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(block, BPF_RB_NO_WAKEUP);
	return GO_ON;
}

STEP int send_memory(u64 address, u64 size)
{
	u64 end = address + size;

	LOOP (int i = 0; i < MOST_BLOCKS; i++) {
		if (send_block(address))
			return DONE;
		address = (address & -BLOCK_SIZE) + BLOCK_SIZE;
		if (address >= end)
			break;
	}
	return GO_ON;
}

/* A character takes up to four bytes. */
INLINE int send_text(u64 text)
{
	WITH_SCRATCH;
	return send_memory(text, TEXT_HEADER_SIZE + 4 * (WORD(text + at->text_length) & 0x7ff));
}

/* Sends a copy of all that names a code object, which may be freed before the recorder could read it. */
STEP int describe_code(void)
{
	WITH_SCRATCH;
	u64 lines = WORD(s->code + at->code_lines);
	struct header *code;

	if (send_memory(s->code, CODE_SIZE) || send_text(WORD(s->code + at->code_name)) ||
	    send_text(WORD(s->code + at->code_file)) ||
	    send_memory(lines, at->bytes_data + WORD(lines + at->bytes_size)))
		return DONE;
	code = bpf_ringbuf_reserve(&messages, sizeof *code, 0);
	if (!code)
		return DONE;
	*code = s->header;
	code->kind = CODE;
	code->first = s->code_key;
	code->second = s->code;
	bpf_ringbuf_submit(code, BPF_RB_NO_WAKEUP);
	return GO_ON;
}

/* A freed object's address is soon used again, so the key also has what a string holds: its hash, or
 * if that has not been worked out, its end. */
STEP int mix_in_text(u64 text)
{
	WITH_SCRATCH;
	struct {
		u64 length, hash;
	} head;
	u64 tail[8] = {}, size, key;

	bpf_probe_read_user(&head, sizeof head, (void *)(text + at->text_length));
	key = mix(mix(mix(s->code_key, text), head.length), head.hash);
	if (head.hash == -1) {
		size = head.length < sizeof tail ? head.length : sizeof tail;
		bpf_probe_read_user(tail, size, (void *)(text + at->ascii_size + head.length - size));
		for (int i = 0; i < 8; i++)
			key = mix(key, tail[i]);
	}
	s->code_key = key;
	return GO_ON;
}

INLINE int identify_code(void)
{
	WITH_SCRATCH;
	u64 *known;

	s->code_key = mix(mix(s->settings.salt, s->code), WORD(s->code + at->code_lines));
	s->code_key = mix(s->code_key, READ(u32, s->code + at->code_first_line));
	mix_in_text(WORD(s->code + at->code_name));
	mix_in_text(WORD(s->code + at->code_file));
	known = slot(&described, s->code_key % CODE_SLOTS);
	if (known && *known != s->code_key && describe_code() == GO_ON)
		*known = s->code_key;
	return GO_ON;
}

STEP int instruction_of(u64 frame)
{
	WITH_SCRATCH;
	u64 first = s->code + at->code_instructions;

	if (at->code_instructions == ABSENT)
		return READ(int, frame + at->frame_instruction);
	if (at->code_copies != ABSENT)
		first = WORD(WORD(s->code + at->code_copies) + 8 + 8 * READ(u32, frame + at->frame_copy));
	return WORD(frame + at->frame_instruction) - first;
}

STEP u32 entry_of(u64 frame)
{
	WITH_SCRATCH;
	u64 cframe = s->cframe;

	if (at->frame_owner != ABSENT ||
	    (at->frame_is_entry != ABSENT && !READ(u8, frame + at->frame_is_entry)))
		return 0;
	if (!cframe)
		return UNKNOWN_PLACE;
	s->cframe = WORD(cframe + at->cframe_previous);
	return cframe;
}

STEP int read_frame(void)
{
	WITH_SCRATCH;
	u64 frame = s->frame, code, count = s->count;

	if (!frame) {
		s->header.kind = PYTHON_WHOLE;
		return DONE;
	}
	if (frame == s->earlier_frame ||
	    bpf_probe_read_user(&s->frame, sizeof s->frame, (void *)(frame + at->frame_previous))) {
		s->header.kind = PYTHON_TORN;
		return DONE;
	}
	/* A loop comes back to the frame that was last at a power of two. */
	if (!(s->steps & (s->steps + 1)))
		s->earlier_frame = frame;
	s->steps++;

	if (at->frame_owner != ABSENT && READ(u8, frame + at->frame_owner) >= OWNED_BY_C_STACK) {
		count--;
		asm volatile("" : "+r"(count));
		if (count < MOST_FRAMES)
			s->frames[count].entry = frame;
		return GO_ON;
	}
	/* From 3.14 the lowest bit is a flag. */
	code = WORD(frame + at->frame_code) & ~1;
	if (code != s->code || !count) {
		s->code = code;
		identify_code();
	}
	struct frame found = { s->code_key, instruction_of(frame), entry_of(frame) };
	/* Older verifiers forget a bound when the register is spilled, so it is checked last. */
	asm volatile("" : "+r"(count));
	if (count >= MOST_FRAMES)
		return DONE;
	s->frames[count] = found;
	s->count = count + 1;
	return GO_ON;
}

STEP int read_some_frames(void)
{
	LOOP (int i = 0; i < 64; i++)
		if (read_frame())
			return DONE;
	return GO_ON;
}

STEP int send_message(u64 size)
{
	WITH_SCRATCH;
	s->header.ended = bpf_ktime_get_ns();
	if (size <= sizeof s->frames)
		bpf_ringbuf_output(&messages, &s->header, sizeof s->header + size, BPF_RB_NO_WAKEUP);
	return DONE;
}

STEP int find_thread(void)
{
	WITH_SCRATCH;
	s->thread = 0;
	LOOP (int i = 0; i < 64; i++)
		if (try_some_threads())
			break;
	return DONE;
}

INLINE int read_frames(void)
{
	LOOP (int i = 0; i < 2 * MOST_FRAMES / 64; i++)
		if (read_some_frames())
			break;
	return DONE;
}

STEP int capture_python(void)
{
	WITH_SCRATCH;
	struct known_thread *known = slot(&threads, s->header.tid % THREAD_SLOTS);

	if (!known)
		return DONE;
	s->frame = s->earlier_frame = s->steps = s->count = 0;
	s->thread = known->state;
	s->interpreter = WORD(s->settings.python_runtime + at->interpreters);
	/* Where there are several interpreters a thread may have a state in each. The newest comes first. */
	if (known->tid != s->header.tid || WORD(s->interpreter + at->interpreter_next) || !enter_thread())
		find_thread();
	s->header.kind = PYTHON_CUT;
	read_frames();
	known->tid = s->header.kind == PYTHON_TORN ? 0 : s->header.tid;
	known->state = s->thread;
	return send_message(s->count * sizeof(struct frame));
}

/* The start of Go's `g`, which has not changed since Go 1.4. */
struct goroutine {
	u64 stack_bottom, stack_top, guards[2], panic, defer, thread, sp, pc;
};

STEP int capture_go(void)
{
	WITH_SCRATCH;
	u64 current = WORD(s->thread_pointer + s->settings.go_current);
	u64 left = WORD(WORD(current + __builtin_offsetof(struct goroutine, thread)) +
			s->settings.go_goroutine);
	struct goroutine goroutine;
	u64 size;

	bpf_probe_read_user(&goroutine, sizeof goroutine, (void *)left);
	size = left == current || !goroutine.sp ? 0 : goroutine.stack_top - goroutine.sp;
	if (size > LARGEST_GO_STACK)
		size = LARGEST_GO_STACK;
	if (bpf_probe_read_user(s->frames, size, (void *)goroutine.sp))
		return DONE;
	s->header.kind = GOROUTINE;
	s->header.first = goroutine.pc;
	s->header.second = goroutine.sp;
	return send_message(size);
}

INLINE int capture(void)
{
	struct {
		u32 tid, pid;
	} ids = {};
	u64 both = bpf_get_current_pid_tgid();
	struct settings *settings;
	struct scratch *s;

	if (namespace_inode) {
		bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &ids, sizeof ids);
	} else {
		ids.tid = both;
		ids.pid = both >> 32;
	}
	settings = slot(&processes, ids.pid);
	s = slot(&scratches, 0);
	/* A probe's program can be interrupted by a sample's. */
	if (!settings || !s || s->is_in_use)
		return KEEP_SAMPLE;
	*(volatile u32 *)&s->is_in_use = 1;
	s->settings = *settings;
	s->header.tid = ids.tid;
	s->header.pid = ids.pid;
	s->header.began = bpf_ktime_get_ns();
	bpf_probe_read_kernel(&s->thread_pointer, sizeof s->thread_pointer,
			      (void *)(bpf_get_current_task() + settings->thread_pointer));
	if (settings->python_runtime)
		capture_python();
	if (settings->go_goroutine)
		capture_go();
	*(volatile u32 *)&s->is_in_use = 0;
	return KEEP_SAMPLE;
}

SEC("perf_event")
int perf_at_sample(void *context)
{
	return capture();
}

SEC("tracepoint")
int perf_at_tracepoint(void *context)
{
	return capture();
}

SEC("kprobe")
int perf_at_probe(void *context)
{
	return capture();
}
