/* Logs its calls to the file in its first argument. `start` returns the second argument, and
 * `filter_event` the sample's pid. */
#include <perf/perf_dlfilter.h>
#include <stdio.h>
#include <stdlib.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

int start(void **data, void *ctx)
{
    int count;
    char **arguments = perf_dlfilter_fns.args(ctx, &count);
    FILE *log = *data = fopen(arguments[0], "w");

    setbuf(log, NULL);
    fprintf(log, "start %s\n", perf_dlfilter_fns.resolve_ip(ctx) ? "resolved" : "unresolved");
    return atoi(arguments[1]);
}

int filter_event(void *log, const struct perf_dlfilter_sample *sample, void *ctx)
{
    struct perf_dlfilter_al al[40];
    const struct perf_event_attr *attr = perf_dlfilter_fns.attr(ctx);

    for (int i = 0; i < 40; i++) {
        al[i].size = sizeof al[i];
        perf_dlfilter_fns.resolve_address(ctx, i, &al[i]);
    }
    fprintf(log, "%s %s %u %llu\n", al[0].sym, al[39].sym, attr->type, attr->config2);
    if (sample->period)
        printf("period %llu;", sample->period);
    return sample->pid;
}

int stop(void *log, void *ctx)
{
    fputs("stop\n", log);
    return fclose(log);
}
