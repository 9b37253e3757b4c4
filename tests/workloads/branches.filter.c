// Drops conditional branches, and prints what it is told of the others.
#include <perf/perf_dlfilter.h>
#include <stdio.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *context) {
    (void)data;
    if (!sample->addr_correlates_sym) return 0;
    if (sample->flags & PERF_DLFILTER_FLAG_CONDITIONAL) return 1;
    const struct perf_dlfilter_al *target = perf_dlfilter_fns.resolve_addr(context);
    printf("flags=%x to=%s instructions=%llu cycles=%llu code=", sample->flags,
           target && target->sym ? target->sym : "?", (unsigned long long)sample->insn_cnt,
           (unsigned long long)sample->cyc_cnt);
    __u32 length = 0;
    const __u8 *code = perf_dlfilter_fns.insn(context, &length);
    for (__u32 at = 0; code && at < length; at++) printf("%02x", code[at]);
    printf("\n");
    return 0;
}
