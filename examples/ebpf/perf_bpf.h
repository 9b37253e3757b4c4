/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * The little that an eBPF program for perf-cli needs, without libbpf's or the kernel's headers.
 * The numbers are those of the kernel's <linux/bpf.h>. `cargo xtask build-ebpf` defines:
 *
 *   LINUX_VERSION_CODE   the running kernel's version
 *   LINUX_BUILDID_DATA   its build ID, as a string of 20 bytes
 *   __NR_CPUS__          the number of CPUs
 *   PERF_VERSION         perf-cli's version, as a string
 */
#ifndef PERF_BPF_H
#define PERF_BPF_H

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define SEC(name) __attribute__((section(name), used))

/* A string that `perf-cli record` stores beside the name of each program in this object. */
#define METADATA(key, value) const char bpf_metadata_##key[] SEC(".rodata") = value

enum { BPF_MAP_TYPE_HASH = 1, BPF_MAP_TYPE_ARRAY = 2, BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4 };

#define BPF_F_CURRENT_CPU 0xffffffffULL

/* A map in the section "maps". */
struct bpf_map_def {
	u32 type;
	u32 key_size;
	u32 value_size;
	u32 max_entries;
};

static void *(*const bpf_map_lookup_elem)(void *map, const void *key) = (void *)1;
static long (*const bpf_map_update_elem)(void *map, const void *key, const void *value,
					 u64 flags) = (void *)2;
static u64 (*const bpf_ktime_get_ns)(void) = (void *)5;
static u32 (*const bpf_get_smp_processor_id)(void) = (void *)8;
static u64 (*const bpf_get_current_pid_tgid)(void) = (void *)14;
static u64 (*const bpf_get_current_uid_gid)(void) = (void *)15;
static long (*const bpf_perf_event_output)(void *context, void *map, u64 flags, const void *data,
					   u64 size) = (void *)25;
static u64 (*const bpf_get_current_task)(void) = (void *)35;
static long (*const bpf_probe_read_user)(void *to, u32 size, const void *from) = (void *)112;
static long (*const bpf_probe_read_kernel)(void *to, u32 size, const void *from) = (void *)113;

#endif
