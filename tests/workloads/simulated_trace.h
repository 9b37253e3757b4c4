/* The part of simulated_kernel.c that stands in for a PMU with an AUX area.
 *
 * Both of such an event's buffers are plain memory. The "hardware" runs whenever the recorder polls
 * the event, so what it sends, and where the buffers wrap, never depends on timing.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <time.h>

#define MOST_TRACES 64

struct trace {
	const struct event *owner;
	struct perf_event_mmap_page *control;
	char *area;
	bool overwrites;
	/* How much of its file has been sent, and how much of that was not dropped. */
	uint64_t sent, head;
};

static struct trace traces[MOST_TRACES];
static int trace_count;

static bool is_trace(int fd) { return is_ours(fd) && is(events[fd].pmu, "trace"); }

static struct trace *trace_of(int fd)
{
	for (int index = 0; index < trace_count; index++)
		if (traces[index].owner == &events[events[fd].output])
			return &traces[index];
	return NULL;
}

static const char *trace_file(const struct trace *trace, const char *name)
{
	static char path[1024];

	snprintf(path, sizeof path, "%s/simulated/%s%d", trace->owner->pmu->folder, name,
		 (int)(trace - traces));
	return path;
}

static void *map_records(int fd, size_t size)
{
	struct trace *trace = &traces[trace_count++];
	long page = sysconf(_SC_PAGESIZE);

	/* Other events can be redirected only to a real buffer. What they write there is never seen. */
	real_syscall(SYS_mmap, 0, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	trace->owner = &events[fd];
	trace->control = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	trace->control->data_offset = page;
	trace->control->data_size = size - page;
	/* A counter of 2 GHz. */
	trace->control->cap_user_time_zero = 1;
	trace->control->time_mult = 1 << 30;
	trace->control->time_shift = 31;
	trace->control->time_zero = 1000;
	return trace->control;
}

static void *map_area(struct trace *trace, size_t size, int protection, uint64_t offset)
{
	const struct perf_event_mmap_page *control = trace ? trace->control : NULL;

	if (!control || control->aux_offset != offset || control->aux_size != size ||
	    offset < control->data_offset + control->data_size || size & (size - 1))
		return errno = EINVAL, MAP_FAILED;
	trace->overwrites = !(protection & PROT_WRITE);
	trace->area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return trace->area;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (!is_trace(fd))
		return (void *)real_syscall(SYS_mmap, (long)address, size, protection, flags, fd, offset);
	return offset ? map_area(trace_of(fd), size, protection, offset) : map_records(fd, size);
}

void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

/* Adds a record with `count` words of its own, and the trailer that the event asks for. */
static void write_record(struct trace *trace, uint32_t type, const uint64_t *body, int count)
{
	const struct event *event = trace->owner;
	struct perf_event_mmap_page *control = trace->control;
	uint64_t words[16], id, *ring = (uint64_t *)((char *)control + control->data_offset);
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	real_syscall(SYS_ioctl, event - events, PERF_EVENT_IOC_ID, (long)&id, 0, 0, 0);
	memcpy(words + 1, body, count++ * sizeof *body);
	if (event->sample_type & PERF_SAMPLE_TID)
		words[count++] = (uint32_t)event->pid * 0x100000001ull;
	if (event->sample_type & PERF_SAMPLE_TIME)
		words[count++] = now.tv_sec * SECOND + now.tv_nsec;
	if (event->sample_type & PERF_SAMPLE_ID)
		words[count++] = id;
	if (event->sample_type & PERF_SAMPLE_CPU)
		words[count++] = event->cpu < 0 ? 0 : event->cpu;
	if (event->sample_type & PERF_SAMPLE_IDENTIFIER)
		words[count++] = id;
	memcpy(words, &(struct perf_event_header){ type, 0, count * 8 }, sizeof *words);
	for (int index = 0; index < count; index++, control->data_head += 8)
		ring[control->data_head % control->data_size / 8] = words[index];
}

/* Sends the next burst of the trace's file, and says whether that wakes the recorder. */
static bool send_burst(struct trace *trace)
{
	static char bytes[1 << 20];
	struct perf_event_mmap_page *control = trace->control;
	uint64_t burst = atoi(setting(trace->owner->pmu->folder, "simulated/burst")) ?: (int)sizeof bytes;
	uint64_t room = control->aux_size - (trace->head - control->aux_tail), start = trace->head;
	int file = open(trace_file(trace, "trace"), O_RDONLY);
	ssize_t length = pread(file, bytes, burst, trace->sent);
	bool is_truncated = !trace->overwrites && length > (ssize_t)room;
	FILE *progress;

	close(file);
	if (length <= 0)
		return false;
	if (!trace->sent)
		write_record(trace, PERF_RECORD_ITRACE_START,
			     &(uint64_t){ (uint32_t)trace->owner->pid * 0x100000001ull }, 1);
	for (ssize_t at = 0; at < (is_truncated ? (ssize_t)room : length); at++)
		trace->area[trace->head++ % control->aux_size] = bytes[at];
	trace->sent += length;
	progress = fopen(trace_file(trace, "sent"), "w");
	fprintf(progress, "%lu\n", (unsigned long)trace->sent);
	fclose(progress);
	if (trace->overwrites)
		return false;
	control->aux_head = trace->head;
	write_record(trace, PERF_RECORD_AUX,
		     (uint64_t[]){ start, trace->head - start, is_truncated ? PERF_AUX_FLAG_TRUNCATED : 0 }, 3);
	/* A full buffer turns its events off, until the recorder turns them on again. */
	for (int fd = 0; is_truncated && fd <= last_fd; fd++)
		if (is_trace(fd) && trace_of(fd) == trace)
			events[fd].is_enabled = false;
	return true;
}

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	int (*real)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *) =
		dlsym(RTLD_NEXT, "ppoll");
	bool is_woken[count + 1], has_news = false;
	int ready;

	for (nfds_t index = 0; index < count; index++) {
		int fd = files[index].fd;
		struct trace *trace = is_trace(fd) && events[fd].is_enabled ? trace_of(fd) : NULL;

		has_news |= is_woken[index] = trace && trace->area && send_burst(trace);
	}
	ready = real(files, count, has_news ? &(struct timespec){ 0 } : timeout, mask);
	for (nfds_t index = 0; ready >= 0 && index < count; index++)
		if (is_woken[index] && !files[index].revents)
			files[index].revents = POLLIN, ready++;
	return ready;
}

/* Keeps an address filter for the test to read. A file's addresses mean nothing on a whole CPU. */
static int set_address_filter(const struct event *event, const char *filter)
{
	char path[1024];
	FILE *file;

	if (event->pid < 0 && strchr(filter, '@'))
		return errno = EOPNOTSUPP, -1;
	snprintf(path, sizeof path, "%s/simulated/filter", event->pmu->folder);
	file = fopen(path, "w");
	fputs(filter, file);
	return fclose(file);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	struct trace *trace;
	long argument;

	va_start(arguments, request);
	argument = va_arg(arguments, long);
	va_end(arguments);
	switch (is_trace(fd) ? (uint32_t)request : 0) {
	case PERF_EVENT_IOC_SET_FILTER:
		return set_address_filter(&events[fd], (const char *)argument);
	case PERF_EVENT_IOC_SET_OUTPUT:
		events[fd].output = (int)argument < 0 ? fd : argument;
		break;
	case PERF_EVENT_IOC_ENABLE:
		events[fd].is_enabled = true;
		break;
	case PERF_EVENT_IOC_DISABLE:
		events[fd].is_enabled = false;
		/* Only now is it told where an overwriting trace stands, and not how often it wrapped. */
		if ((trace = trace_of(fd)) && trace->overwrites)
			trace->control->aux_head = trace->head % trace->control->aux_size;
	}
	return real_syscall(SYS_ioctl, fd, request, argument, 0, 0, 0);
}
