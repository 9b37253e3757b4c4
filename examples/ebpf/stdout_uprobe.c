/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * stdout.c on a function of a program. Define PROGRAM and FUNCTION to choose another.
 *
 *   cc -g examples/ebpf/server/server.c -o server
 *   perf-cli record -e target/ebpf/stdout_uprobe.o -- ./server
 *   perf-cli script
 */
#include "perf_bpf.h"

#ifndef PROGRAM
#define PROGRAM "./server"
#endif
#ifndef FUNCTION
#define FUNCTION "serve"
#endif

char _license[] SEC("license") = "Dual MIT/GPL";
u32 _version SEC("version") = LINUX_VERSION_CODE;
/* Any other build of the kernel refuses this object. */
char _buildid[] SEC("buildid") = LINUX_BUILDID_DATA;
METADATA(perf_version, PERF_VERSION);

/* What is written to a map of this name becomes bpf-output events. */
struct bpf_map_def __bpf_stdout__ SEC("maps") = {
	.type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
	.key_size = sizeof(int),
	.value_size = sizeof(u32),
	.max_entries = __NR_CPUS__,
};

SEC("exec=" PROGRAM ";hit=" FUNCTION)
int on_call(void *context)
{
	char message[] = "Raise a BPF event!";

	bpf_perf_event_output(context, &__bpf_stdout__, BPF_F_CURRENT_CPU, message, sizeof message);
	/* Record the hit itself too. */
	return 1;
}
