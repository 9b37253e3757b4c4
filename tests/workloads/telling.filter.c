/* A filter that prints what it is told. Its arguments say what to print and do:
 *
 *   sample, attr, ip, addr, chain, insn, srcline, code   print that for each sample
 *   drop-early, drop   drop every third sample before, or every second after, the built-in filters
 *   fail-start, fail-early, fail, fail-stop   return -5 there (from the third sample)
 */
#include <linux/perf_event.h>
#include <perf/perf_dlfilter.h>
#include <stdio.h>
#include <string.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

typedef struct perf_dlfilter_sample sample_t;
enum { FAILURE = -5 };

static struct counts {
	int early, late;
} counts;

static int asked(void *ctx, const char *word)
{
	int count;
	char **args = perf_dlfilter_fns.args(ctx, &count);

	while (count-- > 0)
		if (!strcmp(args[count], word))
			return 1;
	return 0;
}

static const char *text(const char *string)
{
	return string ? string : "NULL";
}

static void print_bytes(const char *label, const void *bytes, long size)
{
	printf(" %s[%ld]=", label, size);
	for (long i = 0; bytes && i < size; i++)
		printf("%02x", ((const unsigned char *)bytes)[i]);
}

static void print_sample(const sample_t *s)
{
#define FIELD(name) printf(" " #name "=%llx", (unsigned long long)s->name)
	FIELD(size), FIELD(ins_lat), FIELD(p_stage_cyc), FIELD(ip), FIELD(pid), FIELD(tid);
	FIELD(time), FIELD(addr), FIELD(id), FIELD(stream_id), FIELD(period), FIELD(weight);
	FIELD(transaction), FIELD(insn_cnt), FIELD(cyc_cnt), FIELD(cpu), FIELD(flags);
	FIELD(data_src), FIELD(phys_addr), FIELD(data_page_size), FIELD(code_page_size);
	FIELD(cgroup), FIELD(cpumode), FIELD(addr_correlates_sym), FIELD(misc);
	FIELD(machine_pid), FIELD(vcpu);
	printf(" event=%s", text(s->event));
	print_bytes("raw", s->raw_data, s->raw_size);
	print_bytes("brstack", s->brstack, s->brstack_nr * sizeof(struct perf_branch_entry));
	print_bytes("chain", s->raw_callchain, s->raw_callchain_nr * sizeof(__u64));
	puts("");
}

static void print_location(const char *label, const struct perf_dlfilter_al *al)
{
	if (!al) {
		printf(" %s: NULL\n", label);
		return;
	}
	printf(" %s: size=%u sym=%s symoff=%x addr=%llx start=%llx end=%llx binding=%d dso=%s", label,
	       al->size, text(al->sym), al->symoff, al->addr, al->sym_start, al->sym_end,
	       al->sym_binding, text(al->dso));
	printf(" 64=%d kernel=%d filtered=%d comm=%s", al->is_64_bit, al->is_kernel_ip, !!al->filtered,
	       text(al->comm));
	print_bytes("buildid", al->buildid, al->buildid_size);
	puts("");
}

static void print_address(void *ctx, __u64 address)
{
	struct perf_dlfilter_al al = { .size = sizeof(al) };

	if (perf_dlfilter_fns.resolve_address(ctx, address, &al)) {
		print_location("address", NULL);
		return;
	}
	print_location("address", &al);
	if (perf_dlfilter_fns.al_cleanup)
		perf_dlfilter_fns.al_cleanup(ctx, &al);
}

static void print_answers(const sample_t *sample, void *ctx)
{
	if (asked(ctx, "sample"))
		print_sample(sample);
	if (asked(ctx, "attr")) {
		print_bytes("attr", perf_dlfilter_fns.attr(ctx), PERF_ATTR_SIZE_VER5);
		puts("");
	}
	if (asked(ctx, "ip"))
		print_location("ip", perf_dlfilter_fns.resolve_ip(ctx));
	if (asked(ctx, "addr"))
		print_location("addr", perf_dlfilter_fns.resolve_addr(ctx));
	if (asked(ctx, "chain")) {
		for (__u64 i = 0; i < sample->raw_callchain_nr; i++)
			print_address(ctx, sample->raw_callchain[i]);
		print_address(ctx, sample->addr);
	}
	if (asked(ctx, "insn")) {
		__u32 size = 0;
		const __u8 *bytes = perf_dlfilter_fns.insn(ctx, &size);

		print_bytes("insn", bytes, size);
		puts("");
	}
	if (asked(ctx, "srcline")) {
		__u32 line = 0;
		const char *file = perf_dlfilter_fns.srcline(ctx, &line);

		printf(" srcline: %llx %s:%u\n", sample->ip, text(file), line);
	}
	if (asked(ctx, "code")) {
		char code[8];

		print_bytes("code", code, perf_dlfilter_fns.object_code(ctx, sample->ip, code, sizeof(code)));
		print_bytes("nowhere", code, perf_dlfilter_fns.object_code(ctx, 16, code, sizeof(code)));
		puts("");
	}
}

int start(void **data, void *ctx)
{
	int count;
	char **args = perf_dlfilter_fns.args(ctx, &count);

	*data = &counts;
	printf("start");
	for (int i = 0; i < count; i++)
		printf(" <%s>", args[i]);
	print_location("ip", perf_dlfilter_fns.resolve_ip(ctx));
	return asked(ctx, "fail-start") ? FAILURE : 0;
}

int filter_event_early(void *data, const sample_t *sample, void *ctx)
{
	int number = ++((struct counts *)data)->early;

	printf("early %d\n", number);
	print_answers(sample, ctx);
	if (number == 3 && asked(ctx, "fail-early"))
		return FAILURE;
	return number % 3 == 0 && asked(ctx, "drop-early");
}

int filter_event(void *data, const sample_t *sample, void *ctx)
{
	int number = ++((struct counts *)data)->late;

	printf("late %d\n", number);
	print_answers(sample, ctx);
	if (number == 3 && asked(ctx, "fail"))
		return FAILURE;
	return number % 2 == 0 && asked(ctx, "drop");
}

int stop(void *data, void *ctx)
{
	const struct counts *seen = data;

	printf("stop %d %d\n", seen->early, seen->late);
	return asked(ctx, "fail-stop") ? FAILURE : 0;
}

const char *filter_description(const char **long_description)
{
	*long_description = "Prints each field of a sample,\nand each callback's answer.";
	return "Print what a filter is told";
}
