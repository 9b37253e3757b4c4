/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Copies what a system call's arguments point to, and the files of its descriptors. A message comes
 * just before the sample of the entry or exit that it belongs to. docs/file-format.md has its form.
 */
#include "common.h"

#define BPF_MAP_TYPE_PERCPU_ARRAY 6
#define ARGUMENTS 6
#define MOST_CALLS 32768
#define LONGEST_PIECE 4096
#define MESSAGE_ROOM 32000
#define MOST_STRINGS 32
#define MOST_VECTORS 8
#define MOST_PATH_STEPS 48
#define LONGEST_NAME 255
#define LONGEST_ADDRESS 128
/* Any other result would take the hit away from the tracers, ourselves among them. */
#define KEEP_HIT 1
#define INLINE static inline __attribute__((always_inline))
/* A function that is not static is verified by itself, and not again at each call. */
#define VERIFIED_ONCE __attribute__((noinline))

static long (*const bpf_probe_read_user_str)(void *to, u32 size, u64 from) = (void *)114;
static long (*const bpf_probe_read_kernel_str)(void *to, u32 size, u64 from) = (void *)115;

enum { NOTHING, FILE, STRING, BYTES, STRINGS, VECTORS, SOCKET_MESSAGE };
enum { AT_ENTRY = 1, AT_EXIT = 2 };
enum { ONE, FROM_ARGUMENT, FROM_RESULT, FROM_POINTER };
enum { RETURNS, NEVER_RETURNS, EXECUTES };
enum { IS_CUT = 1, IS_UNREADABLE = 2 };

/* How to copy one argument. */
struct capture {
	u8 kind;
	u8 moments;
	/* How many units there are, and which argument says so. */
	u8 count;
	u8 count_argument;
	u16 unit;
	/* The most bytes of a piece. */
	u16 limit;
};

struct plan {
	struct capture captures[ARGUMENTS];
	u32 ending;
};

struct call {
	u64 arguments[ARGUMENTS];
	u64 entry_time;
	u32 row;
	u32 cpu;
	/* A bit for each argument whose memory was not in place at the entry. */
	u32 missed;
	/* The count that an argument pointed to at the entry. */
	u32 room;
};

struct piece {
	u8 argument;
	u8 flags;
	u16 length;
};

struct message {
	u16 moment;
	/* Of its pieces. */
	u16 length;
	u32 number;
	u64 entry_time;
	u8 pieces[MESSAGE_ROOM];
};

struct file_facts {
	u64 inode;
	u32 file_system;
	u32 is_deleted;
};

struct draft {
	/* Kept here, where the verifier does not follow each value that they may have. */
	u32 argument;
	u32 missed;
	u64 dentry, mount;
	struct file_facts facts;
	struct message message;
};

struct socket_message {
	u64 name;
	u32 name_length, padding;
	u64 vectors, vector_count, control, control_length;
	u32 flags;
};

const volatile struct plan plans[2 * NUMBERS];
/* Where the two tracepoints have the call's number, which its arguments or its result follow. */
const volatile u32 number_offset;
/* Offsets in the kernel's structures, or zeros. */
const volatile struct {
	u32 task_files, files_table, table_size, table_files;
	u32 file_mount, file_dentry, file_inode, inode_number, inode_super, super_magic;
	u32 dentry_parent, dentry_name, dentry_link;
	u32 mount_inner, mount_root, mount_parent, mount_point;
	u32 memory_environment_end;
} kernel;

/* By task, as a thread that calls exec may change its number. */
struct bpf_map_def calls SEC("maps") = { BPF_MAP_TYPE_HASH, 8, sizeof(struct call), MOST_CALLS };
struct bpf_map_def drafts SEC("maps") = { BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(struct draft), 1 };
struct bpf_map_def syscall_details SEC("maps") = { BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 0 };

INLINE struct draft *own_draft(void)
{
	u32 first = 0;

	return bpf_map_lookup_elem(&drafts, &first);
}

enum { USER_BYTES, USER_STRING, KERNEL_STRING, FILE_FACTS };

/* Adds a piece of `size` bytes, or a string, cut at `limit`. */
VERIFIED_ONCE int add_piece(u64 source, u64 address, u64 size, u64 limit)
{
	struct draft *draft = own_draft();
	struct piece piece = {};
	u64 start;
	long read;
	u8 *to;

	if (!draft)
		return 0;
	start = draft->message.length;
	if (start > MESSAGE_ROOM - sizeof(piece) - LONGEST_PIECE - 2 || limit > LONGEST_PIECE)
		return 0;
	to = draft->message.pieces + start + sizeof(piece);
	if (source == USER_STRING || source == KERNEL_STRING) {
		/* One byte more than is kept, and the NUL, tell a cut string from one that just fits. */
		read = source == USER_STRING ? bpf_probe_read_user_str(to, limit + 2, address) :
					       bpf_probe_read_kernel_str(to, limit + 2, address);
		size = read - 1;
	} else {
		u64 length = size < limit ? size : limit;

		asm volatile("" : "+r"(length));
		if (length > LONGEST_PIECE)
			return 0;
		read = source == USER_BYTES ? bpf_probe_read_user(to, length, (void *)address) :
					      bpf_probe_read_kernel(to, length, &draft->facts);
	}
	piece.argument = draft->argument;
	if (read < 0) {
		piece.flags = IS_UNREADABLE;
		draft->missed |= 1 << piece.argument;
	} else {
		piece.flags = size > limit ? IS_CUT : 0;
		piece.length = size > limit ? limit : size;
	}
	__builtin_memcpy(to - sizeof(piece), &piece, sizeof(piece));
	draft->message.length = start + sizeof(piece) + piece.length;
	return 0;
}

static u64 root_of(u64 mount)
{
	return kernel_word(mount + kernel.mount_inner + kernel.mount_root);
}

/* Adds the name of `draft->dentry` and moves to its folder. Gives 0 at the root. */
VERIFIED_ONCE int step_up_path(void)
{
	struct draft *draft = own_draft();
	u64 dentry, mount, parent;

	if (!draft)
		return 0;
	dentry = draft->dentry;
	mount = draft->mount;
	if (dentry == root_of(mount)) {
		draft->mount = kernel_word(mount + kernel.mount_parent);
		draft->dentry = kernel_word(mount + kernel.mount_point);
		return draft->mount != mount;
	}
	add_piece(KERNEL_STRING, kernel_word(dentry + kernel.dentry_name), 0, LONGEST_NAME);
	parent = kernel_word(dentry + kernel.dentry_parent);
	draft->dentry = parent;
	return parent != dentry;
}

/* The facts of the file, then the names on its path from the last to the first, then an empty piece
 * if that is all of them. */
VERIFIED_ONCE int add_file(u64 descriptor)
{
	struct draft *draft = own_draft();
	u64 table, file, inode;
	u32 size = 0;

	if (!draft || !kernel.task_files)
		return 0;
	table = kernel_word(bpf_get_current_task() + kernel.task_files);
	table = kernel_word(table + kernel.files_table);
	bpf_probe_read_kernel(&size, sizeof(size), (void *)(table + kernel.table_size));
	if ((u32)descriptor >= size)
		return 0;
	file = kernel_word(kernel_word(table + kernel.table_files) + 8 * (u64)(u32)descriptor);
	if (!file)
		return 0;
	draft->dentry = kernel_word(file + kernel.file_dentry);
	draft->mount = kernel_word(file + kernel.file_mount) - kernel.mount_inner;
	inode = kernel_word(file + kernel.file_inode);
	draft->facts.inode = kernel_word(inode + kernel.inode_number);
	draft->facts.file_system =
		kernel_word(kernel_word(inode + kernel.inode_super) + kernel.super_magic);
	draft->facts.is_deleted = !kernel_word(draft->dentry + kernel.dentry_link) &&
				  draft->dentry != root_of(draft->mount);
	add_piece(FILE_FACTS, 0, sizeof(draft->facts), LONGEST_PIECE);
	for (int step = 0; step < MOST_PATH_STEPS; step++) {
		if (!step_up_path())
			return add_piece(FILE_FACTS, 0, 0, 0);
	}
	return 0;
}

/* For each string its pointer and itself, and then the null pointer if it was reached. */
VERIFIED_ONCE int add_strings(u64 address, u64 limit)
{
	for (int index = 0; index <= MOST_STRINGS; index++, address += 8) {
		u64 string = 0;

		bpf_probe_read_user(&string, sizeof(string), (void *)address);
		if (string && index == MOST_STRINGS)
			break;
		add_piece(USER_BYTES, address, 8, 8);
		if (!string)
			break;
		add_piece(USER_STRING, string, 0, limit);
	}
	return 0;
}

/* The array of `iovec`, and then what each points to, as far as `total` bytes go. */
VERIFIED_ONCE int add_vectors(u64 address, u64 count, u64 total, u64 limit)
{
	add_piece(USER_BYTES, address, 16 * (u64)(u32)count, 16 * MOST_VECTORS);
	for (u64 index = 0; index < MOST_VECTORS && index < count; index++, address += 16) {
		u64 vector[2] = {};

		if (bpf_probe_read_user(vector, sizeof(vector), (void *)address))
			break;
		if (vector[1] > total)
			vector[1] = total;
		total -= vector[1];
		add_piece(USER_BYTES, vector[0], vector[1], limit);
	}
	return 0;
}

VERIFIED_ONCE int add_socket_message(u64 address, u64 total, u64 limit)
{
	struct socket_message header = {};

	add_piece(USER_BYTES, address, sizeof(header), sizeof(header));
	if (bpf_probe_read_user(&header, sizeof(header), (void *)address))
		return 0;
	add_piece(USER_BYTES, header.name, header.name ? header.name_length : 0, LONGEST_ADDRESS);
	return add_vectors(header.vectors, header.vector_count, total, limit);
}

INLINE u64 least(u64 one, u64 other)
{
	return one < other ? one : other;
}

/* The argument that has a say in how many units there are. */
INLINE u64 counting_argument(const volatile struct capture *capture, const struct call *call)
{
	u64 index = capture->count_argument;

	return index < ARGUMENTS ? call->arguments[index] : -1;
}

INLINE u32 pointed_count(const volatile struct capture *capture, const struct call *call)
{
	u32 count = 0;

	bpf_probe_read_user(&count, sizeof(count), (void *)counting_argument(capture, call));
	return count;
}

/* The kernel may say how much there was, which can be more than it had room to write. */
INLINE u64 count_of(const volatile struct capture *capture, const struct call *call, u64 result)
{
	if (capture->count == FROM_RESULT)
		return least(result, counting_argument(capture, call));
	if (capture->count == FROM_POINTER)
		return least(pointed_count(capture, call), call->room);
	return capture->count == FROM_ARGUMENT ? (u32)counting_argument(capture, call) : 1;
}

/* `total` is how many bytes the call has moved, or the most that it may. */
VERIFIED_ONCE int add_argument(u64 kind, u64 value, u64 size, u64 total, u64 limit)
{
	if (kind == FILE)
		return add_file(value);
	if (!value)
		return 0;
	if (kind == STRING)
		return add_piece(USER_STRING, value, 0, limit);
	if (kind == BYTES)
		return add_piece(USER_BYTES, value, size, limit);
	if (kind == STRINGS)
		return add_strings(value, limit);
	if (kind == VECTORS)
		return add_vectors(value, size, total, limit);
	return kind == SOCKET_MESSAGE ? add_socket_message(value, total, limit) : 0;
}

INLINE void capture(struct draft *draft, const volatile struct plan *plan, const struct call *call,
		    u32 index, u64 total)
{
	const volatile struct capture *capture = &plan->captures[index];

	draft->argument = index;
	add_argument(capture->kind, call->arguments[index],
		     count_of(capture, call, total) * capture->unit, total, capture->limit);
}

INLINE void send(void *context, struct draft *draft, u16 moment, const struct call *call)
{
	u64 length = draft->message.length;

	draft->message.moment = moment;
	draft->message.number = call->row % NUMBERS;
	draft->message.entry_time = call->entry_time;
	if (length <= MESSAGE_ROOM)
		bpf_perf_event_output(context, &syscall_details, BPF_F_CURRENT_CPU, &draft->message,
				      sizeof(draft->message) - MESSAGE_ROOM + length);
}

SEC("tracepoint/raw_syscalls/sys_enter")
int perf_call_entry(void *context)
{
	u64 number = kernel_word((u64)context + number_offset), task = bpf_get_current_task();
	struct draft *draft = own_draft();
	const volatile struct plan *plan;
	struct call call = {};
	u64 row = first_row() + number;

	if (number >= NUMBERS || row >= 2 * NUMBERS || !is_traced[row] || !draft)
		return KEEP_HIT;
	plan = &plans[row];
	bpf_probe_read_kernel(call.arguments, sizeof(call.arguments), context + number_offset + 8);
	call.row = row;
	call.cpu = bpf_get_smp_processor_id();
	call.entry_time = bpf_ktime_get_ns();
	draft->message.length = draft->missed = 0;
	for (u32 index = 0; index < ARGUMENTS; index++) {
		if (plan->captures[index].count == FROM_POINTER)
			call.room = pointed_count(&plan->captures[index], &call);
		if (plan->captures[index].moments & AT_ENTRY)
			capture(draft, plan, &call, index, -1);
	}
	call.missed = draft->missed;
	if (plan->ending != NEVER_RETURNS)
		bpf_map_update_elem(&calls, &task, &call, 0);
	if (draft->message.length)
		send(context, draft, AT_ENTRY, &call);
	return KEEP_HIT;
}

/* A new program has its path just above its environment. */
INLINE void capture_program(struct draft *draft, const volatile struct plan *plan,
			    const struct call *call)
{
	if (!(call->missed & 1) || plan->captures[0].kind != STRING || !kernel.memory_environment_end)
		return;
	draft->argument = 0;
	add_piece(USER_STRING, kernel_word(current_memory() + kernel.memory_environment_end), 0,
		  LONGEST_PIECE);
}

SEC("tracepoint/raw_syscalls/sys_exit")
int perf_call_exit(void *context)
{
	u64 task = bpf_get_current_task(), row;
	struct call *call = bpf_map_lookup_elem(&calls, &task);
	struct draft *draft = own_draft();
	const volatile struct plan *plan;
	long result;

	if (!call || !draft)
		return KEEP_HIT;
	row = call->row;
	if (row >= 2 * NUMBERS)
		return KEEP_HIT;
	plan = &plans[row];
	result = kernel_word((u64)context + number_offset + 8);
	draft->message.length = 0;
	if (plan->ending == EXECUTES && result == 0) {
		capture_program(draft, plan, call);
	} else {
		/* We cannot bring a page in, but by now the kernel has. */
		for (u32 index = 0; index < ARGUMENTS; index++) {
			if (call->missed >> index & 1)
				capture(draft, plan, call, index, -1);
			else if (plan->captures[index].moments & AT_EXIT && result >= 0)
				capture(draft, plan, call, index, result);
		}
	}
	/* Each CPU's buffer tells only of its own losses, so a call that has moved names its entry. */
	if (draft->message.length || call->cpu != bpf_get_smp_processor_id())
		send(context, draft, AT_EXIT, call);
	bpf_map_delete_elem(&calls, &task);
	return KEEP_HIT;
}
