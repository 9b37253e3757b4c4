/* Answers perf_event_open(2) for the machine that $SYSFS_PATH describes, when preloaded into us or
 * into perf. tests/machines/README.md has its rules.
 *
 * Behind each event is a real software one on the caller or its target, and never on a whole CPU.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SECOND 1000000000ull
#define MOST_CPUS 1024
#define MOST_PMUS 64
#define MOST_FDS 65536
#define SLOTS 0x400
/* Marks the number of a generic cache event. */
#define CACHE_EVENT (1ull << 60)
/* The first of each that Linux 4.18 lacks. */
#define OLD_ATTR_SIZE 112
#define OLD_FLAGS 29
#define OLD_SAMPLE_TYPES 20
#define OLD_READ_FORMATS 4

struct pmu {
	char folder[512], kind[16];
	unsigned type, counters, precision, presence;
	bool cpus[MOST_CPUS], has_cpus;
};

struct event {
	bool is_open, is_counting;
	struct pmu *pmu;
	uint64_t config, read_format;
	int pid, cpu, leader;
	/* For a trace. `output` is the event whose buffers it writes to. */
	uint64_t sample_type;
	bool is_enabled;
	int output;
};

static struct pmu pmus[MOST_PMUS];
static struct event events[MOST_FDS];
static bool online[MOST_CPUS], is_old, has_extended_types;
static int pmu_count, online_count, last_fd;

static const char *setting(const char *folder, const char *name)
{
	static char text[4096];
	char path[1024];
	FILE *file;

	snprintf(path, sizeof path, "%s/%s", folder, name);
	text[0] = 0;
	if ((file = fopen(path, "r"))) {
		text[fread(text, 1, sizeof text - 1, file)] = 0;
		fclose(file);
	}
	return text;
}

static int parse_cpus(const char *text, bool *cpus)
{
	int count = 0;

	for (char *end; *text >= '0'; text = end + (*end == ',')) {
		long first = strtol(text, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
		for (; first <= last; count++)
			cpus[first++] = true;
	}
	return count;
}

static void describe_machine(void)
{
	const char *root = getenv("SYSFS_PATH");
	char pattern[512];
	glob_t found;

	online_count = parse_cpus(setting(root, "devices/system/cpu/online"), online);
	is_old = !strncmp(setting(root, "simulated/kernel"), "4.18", 4);
	has_extended_types = strncmp(setting(root, "simulated/extended_types"), "no", 2) && !is_old;
	snprintf(pattern, sizeof pattern, "%s/bus/event_source/devices/*", root);
	if (glob(pattern, 0, NULL, &found))
		abort();
	for (size_t index = 0; index < found.gl_pathc; index++) {
		struct pmu *pmu = &pmus[pmu_count];
		const char *folder = found.gl_pathv[index];

		if (sscanf(setting(folder, "simulated/kind"), "%15s", pmu->kind) != 1)
			continue;
		snprintf(pmu->folder, sizeof pmu->folder, "%s", folder);
		pmu->type = atoi(setting(folder, "type"));
		pmu->counters = atoi(setting(folder, "simulated/counters"));
		pmu->precision = atoi(setting(folder, "caps/max_precise"));
		pmu->presence = atoi(setting(folder, "simulated/presence")) ?: 100;
		pmu->has_cpus = parse_cpus(setting(folder, "cpus"), pmu->cpus);
		pmu_count++;
	}
}

static bool is(const struct pmu *pmu, const char *kind) { return pmu && !strcmp(pmu->kind, kind); }

static bool is_share_of_slots(const struct event *event)
{
	return event->pmu && *setting(event->pmu->folder, "events/slots") &&
	       (event->config & ~0x700ull) == 0x8000;
}

/* The first of the events with a counter of their own gets that. */
static bool has_fixed_counter(int fd)
{
	const struct event *event = &events[fd];
	char code[32];

	for (int other = 0; other < fd; other++)
		if (events[other].is_open && events[other].leader == event->leader &&
		    events[other].pmu == event->pmu && events[other].config == event->config)
			return false;
	snprintf(code, sizeof code, "(%#lx)", (unsigned long)event->config);
	return is_share_of_slots(event) || strstr(setting(event->pmu->folder, "simulated/fixed"), code);
}

/* The general counters that the event's group wants, or all that share its PMU and scope. */
static unsigned counters_wanted(const struct event *event, bool by_group)
{
	unsigned wanted = 0;

	for (int fd = 0; fd <= last_fd; fd++) {
		const struct event *other = &events[fd];
		bool is_rival = by_group ? other->leader == event->leader :
					   other->pid == event->pid && other->cpu == event->cpu;
		wanted += other->is_open && other->pmu == event->pmu && is_rival && !has_fixed_counter(fd);
	}
	return wanted;
}

/* Sets the event's PMU and its number there, or gives the kernel's error. */
static int choose_pmu(const struct perf_event_attr *attr, struct event *event)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	unsigned named = is_generic ? attr->config >> 32 : attr->type;
	const char *codes;

	if (is_generic && named && !has_extended_types)
		return ENOENT;
	for (struct pmu *pmu = pmus + pmu_count - 1; pmu >= pmus; pmu--) {
		bool takes_any = is(pmu, "core") && (!named || named == PERF_TYPE_RAW);
		bool has_cpu = !pmu->has_cpus || event->cpu < 0 || pmu->cpus[event->cpu];
		if (has_cpu && (pmu->type == named || (takes_any && (!event->pmu || pmu->type == PERF_TYPE_RAW))))
			event->pmu = pmu;
		if (pmu->type == named) {
			event->pmu = has_cpu ? pmu : NULL;
			break;
		}
	}
	if (!event->pmu)
		return ENOENT;
	if (attr->type == PERF_TYPE_HW_CACHE)
		event->config = CACHE_EVENT | (uint32_t)attr->config;
	if (attr->type != PERF_TYPE_HARDWARE)
		return 0;
	codes = setting(event->pmu->folder, "simulated/generic");
	for (uint32_t index = 0; index <= (uint32_t)attr->config; index++)
		event->config = strtoull(codes, (char **)&codes, 16);
	return event->config ? 0 : ENOENT;
}

static int refusal(const struct perf_event_attr *attr, struct event *event)
{
	const struct event *leader = event->leader < 0 ? NULL : &events[event->leader];
	bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest;
	uint64_t flags = (&attr->read_format)[1];
	int error;

	for (unsigned at = OLD_ATTR_SIZE; is_old && at < attr->size; at++)
		if (((const char *)attr)[at])
			return E2BIG;
	if (is_old && (flags >> OLD_FLAGS || attr->sample_type >> OLD_SAMPLE_TYPES ||
		       attr->read_format >> OLD_READ_FORMATS ||
		       (attr->inherit && attr->sample_type & PERF_SAMPLE_READ)))
		return EINVAL;
	if (event->cpu >= MOST_CPUS || (event->cpu < 0 && event->pid < 0))
		return EINVAL;
	if (event->cpu >= 0 && event->pid < 0 && !online[event->cpu])
		return ENODEV;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
		return 0;
	if ((error = choose_pmu(attr, event)))
		return error;
	if (is(event->pmu, "uncore") && (event->pid >= 0 || attr->sample_period || excludes))
		return EINVAL;
	if (is(event->pmu, "ibs") && (!attr->sample_period || excludes))
		return EINVAL;
	if (is(event->pmu, "trace") && attr->freq)
		return EINVAL;
	if (is(event->pmu, "core") && attr->precise_ip > event->pmu->precision)
		return EOPNOTSUPP;
	if (leader && leader->pmu && leader->pmu != event->pmu)
		return EINVAL;
	if (is_share_of_slots(event) && (!leader || leader->config != SLOTS || attr->sample_period))
		return EINVAL;
	return 0;
}

static long real_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	static long (*real)(long, ...);

	if (!real)
		real = dlsym(RTLD_NEXT, "syscall");
	return real(number, a, b, c, d, e, f);
}

/* A sampled event becomes a clock. On a CPU that the real machine lacks, it stays silent. */
static int open_stand_in(const struct perf_event_attr *asked, const struct event *event)
{
	struct perf_event_attr attr = { 0 };
	int cpu = event->is_counting ? -1 : event->cpu;

	memcpy(&attr, asked, asked->size < sizeof attr ? asked->size : sizeof attr);
	attr.size = sizeof attr;
	if (event->pmu) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = is(event->pmu, "trace") ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
		attr.config1 = attr.config2 = attr.precise_ip = 0;
	}
	if (event->is_counting) {
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
		attr.exclude_kernel = 1;
	}
	if (cpu >= sysconf(_SC_NPROCESSORS_ONLN)) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.mmap = attr.mmap2 = attr.mmap_data = attr.comm = attr.task = attr.context_switch = 0;
		cpu = 0;
	}
	return real_syscall(SYS_perf_event_open, (long)&attr, event->pid < 0 ? 0 : event->pid, cpu,
			    event->leader, PERF_FLAG_FD_CLOEXEC, 0);
}

static void write_log(const struct perf_event_attr *attr, const struct event *event, int fd)
{
	FILE *log = fopen(getenv("SIMULATED_LOG"), "a");

	fprintf(log, "%u %llu %llu %llu %d %d %d\n", attr->type, attr->config, attr->config1,
		attr->sample_period, event->pid, event->cpu, event->leader == fd);
	fclose(log);
}

static int open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader, long flags)
{
	bool is_counting = !attr->sample_period && attr->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct event event = { true, is_counting, NULL, attr->config,
			       attr->read_format,
			       flags & PERF_FLAG_PID_CGROUP ? -1 : pid, cpu, leader,
			       attr->sample_type, !attr->disabled || attr->enable_on_exec, -1 };
	int fd;

	if (!online_count)
		describe_machine();
	if ((fd = refusal(attr, &event)))
		return errno = fd, -1;
	if ((fd = open_stand_in(attr, &event)) < 0)
		return -1;
	event.leader = leader < 0 ? fd : leader;
	event.output = fd;
	events[fd] = event;
	last_fd = fd > last_fd ? fd : last_fd;
	if (event.pmu && leader >= 0 && counters_wanted(&event, true) > event.pmu->counters) {
		close(fd);
		return errno = EINVAL, -1;
	}
	write_log(attr, &event, fd);
	return fd;
}

long syscall(long number, ...)
{
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int index = 0; index < 6; index++)
		words[index] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open)
		return open_event((void *)words[0], words[1], words[2], words[3], words[4]);
	return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* What the event counts in a second on a counter. */
static uint64_t rate(const struct event *event)
{
	unsigned long config, count;
	int length;

	if (!event->pmu)
		return event->config <= PERF_COUNT_SW_TASK_CLOCK ? SECOND : 1000;
	for (const char *line = setting(event->pmu->folder, "simulated/counts");
	     sscanf(line, "%lx %lu%n", &config, &count, &length) == 2; line += length)
		if (config == event->config)
			return count;
	return 1000;
}

/* Of each second, the nanoseconds for which a group has its counters. */
static uint64_t running(const struct event *leader)
{
	uint64_t time = SECOND, wanted = leader->pmu ? counters_wanted(leader, false) : 0;

	if (leader->pid >= 0 && leader->cpu >= 0)
		time /= online_count;
	else if (leader->pid >= 0 && leader->pmu)
		time = time * leader->pmu->presence / 100;
	return leader->pmu && wanted > leader->pmu->counters ? time * leader->pmu->counters / wanted : time;
}

static ssize_t read_counts(int fd, uint64_t *out)
{
	const struct event *event = &events[fd];
	bool is_group = event->read_format & PERF_FORMAT_GROUP;
	uint64_t real[2] = { 0 }, seconds, time, *next = out + 1;

	real_syscall(SYS_read, fd, (long)real, sizeof real, 0, 0, 0);
	seconds = (real[1] + SECOND - 1) / SECOND;
	time = seconds * running(&events[event->leader]);
	if (event->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		*next++ = seconds * SECOND;
	if (event->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		*next++ = time;
	*out = 0;
	for (int member = 0; member <= last_fd; member++) {
		if (!events[member].is_open || (is_group ? events[member].leader != fd : member != fd))
			continue;
		*out += is_group;
		*(is_group ? next++ : out) = (__uint128_t)rate(&events[member]) * time / SECOND;
		if (event->read_format & PERF_FORMAT_ID)
			ioctl(member, PERF_EVENT_IOC_ID, next++);
		if (event->read_format & PERF_FORMAT_LOST)
			*next++ = 0;
	}
	return (next - out) * sizeof *out;
}

static bool is_ours(int fd) { return fd >= 0 && fd < MOST_FDS && events[fd].is_open; }

ssize_t read(int fd, void *bytes, size_t size)
{
	if (is_ours(fd) && events[fd].is_counting)
		return read_counts(fd, bytes);
	return real_syscall(SYS_read, fd, (long)bytes, size, 0, 0, 0);
}

int close(int fd)
{
	if (is_ours(fd))
		events[fd].is_open = false;
	return real_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
}

#include "simulated_trace.h"
