/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * What the programs on system calls share. Rebuild them with `cargo xtask build-ebpf`.
 */
#include "perf_bpf.h"

char _license[] SEC("license") = "Dual MIT/GPL";
/* Lets a test tell that the object is older than its sources. */
__asm__(".ident \"" SOURCE_STAMP "\"");

/* A table has this many rows for 64-bit processes, and then as many for 32-bit ones. */
#define NUMBERS 512

static long (*const bpf_map_delete_elem)(void *map, const void *key) = (void *)3;

/* Where a task has its memory, and that its size. Both are zero if the kernel has no BTF. */
const volatile u32 task_memory_offset, memory_size_offset;
/* By row, whether the call is traced. */
const volatile u8 is_traced[2 * NUMBERS];

static u64 kernel_word(u64 address)
{
	u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static u64 current_memory(void)
{
	return kernel_word(bpf_get_current_task() + task_memory_offset);
}

/* The first row of the current process's calls. */
static u32 first_row(void)
{
	u64 size = task_memory_offset ? kernel_word(current_memory() + memory_size_offset) : 0;

	return size && size <= 1ULL << 32 ? NUMBERS : 0;
}
