/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Decides, when an event overflows, whether its sample is recorded. `rules.rs` writes the rules,
 * and keeps out those that this kernel cannot answer. Rebuild with `cargo xtask build-ebpf`.
 */
#include "perf_bpf.h"

char _license[] SEC("license") = "Dual MIT/GPL";
METADATA(perf_version, PERF_VERSION);
/* Lets a test tell that the object is older than this file. */
__asm__(".ident \"" SOURCE_STAMP "\"");

#define MAX_RULES 64

/* These two are in the order of their namesakes in `rules.rs`. */
enum source {
	IP, ID, PID, TID, CPU, TIME, ADDR, PERIOD, TRANSACTION, WEIGHT, PHYS_ADDR, CODE_PAGE_SIZE,
	DATA_PAGE_SIZE, DATA_SRC, CGROUP, CURRENT_UID_GID, CURRENT_PID_TID, CURRENT_CPU, REGISTER,
};
enum outcome { BELOW = 1, EQUAL = 2, ABOVE = 4 };

/* Holds if comparing `source >> shift & mask` with `value` has one of the `outcomes`. */
struct rule {
	u64 mask;
	u64 value;
	/* A driver that has nothing to say leaves this bit out of `sample_flags`, and rubbish in the
	 * field. The sample then gets `fallback`. */
	u64 flag;
	u64 fallback;
	u16 register_offset;
	u8 source;
	u8 shift;
	u8 outcomes;
	/* One rule of each clause must hold. */
	u8 ends_clause;
	u8 is_last;
};

struct bpf_map_def rules SEC("maps") = { BPF_MAP_TYPE_ARRAY, 4, sizeof(struct rule), MAX_RULES };
struct bpf_map_def dropped SEC("maps") = { BPF_MAP_TYPE_ARRAY, 4, sizeof(u64), 1 };

/* The members that we read. The loader finds their places in the running kernel, by name. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
union perf_sample_weight {
	u64 full;
};
union perf_mem_data_src {
	u64 val;
};
struct perf_sample_data {
	u64 sample_flags, ip, id, time, addr, period, txn, phys_addr, cgroup;
	u64 code_page_size, data_page_size;
	struct {
		u32 pid, tid;
	} tid_entry;
	struct {
		u32 cpu;
	} cpu_entry;
	union perf_sample_weight weight;
	union perf_mem_data_src data_src;
};
struct bpf_perf_event_data_kern {
	void *regs;
	struct perf_sample_data *data;
};
#pragma clang attribute pop

#define EXISTS(member) __builtin_preserve_field_info(member, 2)
#define READ(member)                                                   \
	({                                                             \
		typeof(member) copy;                                   \
		bpf_probe_read_kernel(&copy, sizeof copy, &(member));  \
		copy;                                                  \
	})

static __attribute__((always_inline)) u64 fetch(const struct rule *rule, char *registers,
						struct perf_sample_data *data)
{
	if (rule->flag && EXISTS(data->sample_flags) && !(READ(data->sample_flags) & rule->flag))
		return rule->fallback;

	switch (rule->source) {
	case IP: return READ(data->ip);
	case ID: return READ(data->id);
	case PID: return READ(data->tid_entry.pid);
	case TID: return READ(data->tid_entry.tid);
	case CPU: return READ(data->cpu_entry.cpu);
	case TIME: return READ(data->time);
	case ADDR: return READ(data->addr);
	case PERIOD: return READ(data->period);
	case TRANSACTION: return READ(data->txn);
	case WEIGHT: return READ(data->weight.full);
	case PHYS_ADDR: return READ(data->phys_addr);
	case CODE_PAGE_SIZE: return READ(data->code_page_size);
	case DATA_PAGE_SIZE: return READ(data->data_page_size);
	case DATA_SRC: return READ(data->data_src.val);
	case CGROUP: return READ(data->cgroup);
	case CURRENT_UID_GID: return bpf_get_current_uid_gid();
	case CURRENT_PID_TID: return bpf_get_current_pid_tgid();
	case CURRENT_CPU: return bpf_get_smp_processor_id();
	case REGISTER: return READ(*(u64 *)(registers + rule->register_offset));
	default: return 0;
	}
}

/* The verifier shows a program only part of its context, so the real one is read as memory. */
SEC("perf_event")
int perf_sample_filter(struct bpf_perf_event_data_kern *context)
{
	char *registers = READ(context->regs);
	struct perf_sample_data *data = READ(context->data);
	int clause_holds = 0;

#pragma clang loop unroll(disable)
	for (u32 index = 0; index < MAX_RULES; index++) {
		u32 key = index;
		const struct rule *rule = bpf_map_lookup_elem(&rules, &key);
		if (!rule)
			break;

		u64 found = fetch(rule, registers, data) >> (rule->shift & 63) & rule->mask;
		if (rule->outcomes & (found < rule->value ? BELOW : found > rule->value ? ABOVE : EQUAL))
			clause_holds = 1;
		if (!rule->ends_clause)
			continue;
		if (!clause_holds)
			break;
		if (rule->is_last)
			return 1;
		clause_holds = 0;
	}

	u32 first = 0;
	u64 *count = bpf_map_lookup_elem(&dropped, &first);
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}
