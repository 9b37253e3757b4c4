/* A filter that resolves every sample, keeps none, and prints a digest of the answers at the end.
 * Names are left out of it, because versions of perf spell C++ names and PLT stubs differently.
 */
#include <perf/perf_dlfilter.h>
#include <stdio.h>
#include <string.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

static unsigned long long samples, named, digest;

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	const struct perf_dlfilter_al *al = perf_dlfilter_fns.resolve_ip(ctx);

	(void)data;
	if (!al)
		return -1;
	samples++;
	named += al->sym != NULL;
	digest = digest * 31 + sample->ip + (al->dso ? strlen(al->dso) : 0);
	return 1;
}

int stop(void *data, void *ctx)
{
	(void)data, (void)ctx;
	printf("%llu samples, digest %llx\n%llu named\n", samples, digest, named);
	return 0;
}
