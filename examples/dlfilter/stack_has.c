/* Keeps the samples whose stack holds a given function. Record with -g, and then:
 *
 *   cc -O2 -shared -fPIC -I crates/dlfilter-abi/include examples/dlfilter/stack_has.c -o stack_has.so
 *   perf-cli script --dlfilter stack_has.so --dlarg FUNCTION
 */
#include <errno.h>
#include <perf/perf_dlfilter.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

/* Not global, so that the filter can be chained with itself. */
struct state {
    const char *function;
    unsigned long long seen, kept;
};

const char *filter_description(const char **long_description)
{
    *long_description = "Name the function with --dlarg.";
    return "Keep the samples whose stack holds a function";
}

int start(void **data, void *ctx)
{
    int count;
    char **arguments = perf_dlfilter_fns.args(ctx, &count);
    struct state *state;

    if (count != 1) {
        fputs("dlfilter: name one function with --dlarg\n", stderr);
        return -EINVAL;
    }
    *data = state = calloc(1, sizeof *state);
    if (!state)
        return -ENOMEM;
    state->function = arguments[0];
    return 0;
}

static bool is_named(const struct perf_dlfilter_al *al, const char *function)
{
    return al && al->sym && strcmp(al->sym, function) == 0;
}

static bool is_inside(__u64 address, const char *function, void *ctx)
{
    struct perf_dlfilter_al al = {.size = sizeof al};
    bool found;

    if (perf_dlfilter_fns.resolve_address(ctx, address, &al) != 0)
        return false;
    found = is_named(&al, function);
    if (perf_dlfilter_fns.al_cleanup)
        perf_dlfilter_fns.al_cleanup(ctx, &al);
    return found;
}

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
    struct state *state = data;
    bool found = is_named(perf_dlfilter_fns.resolve_ip(ctx), state->function);
    bool is_return_address = false;

    for (__u64 i = 0; !found && i < sample->raw_callchain_nr; i++) {
        __u64 entry = sample->raw_callchain[i];
        bool is_marker = entry >= PERF_CONTEXT_MAX;

        /* A call may be its function's last instruction, so look just before where it returns. */
        found = !is_marker && is_inside(entry - is_return_address, state->function, ctx);
        is_return_address = !is_marker;
    }
    state->seen++;
    state->kept += found;
    return found ? 0 : 1;
}

int stop(void *data, void *ctx)
{
    struct state *state = data;

    (void)ctx;
    if (state)
        printf("# kept %llu of %llu samples\n", state->kept, state->seen);
    free(state);
    return 0;
}
