/* SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Records only the calls of serve(n) in which n is a multiple of 10.
 *
 *   cc -g examples/ebpf/server/server.c -o server
 *   perf-cli record -e target/ebpf/by_argument.o -- ./server
 *   perf-cli script
 */
#include "perf_bpf.h"

#ifndef PROGRAM
#define PROGRAM "./server"
#endif

char _license[] SEC("license") = "Dual MIT/GPL";
u32 _version SEC("version") = LINUX_VERSION_CODE;
METADATA(perf_version, PERF_VERSION);

/* The variables that the section names follow `unreadable`, which is set if fetching one failed. */
SEC("exec=" PROGRAM ";hit=serve n")
int every_tenth(void *context, int unreadable, u32 n)
{
	return !unreadable && n % 10 == 0;
}
