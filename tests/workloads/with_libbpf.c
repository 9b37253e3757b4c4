/* Does with libbpf what the tests and the benchmark do with bpf-loader.
 *
 *   iterate FILE     prints what the object's first program, an iterator, writes
 *   load FILE        prints the nanoseconds that opening and loading take
 *   read FILE COUNT  has that program emit COUNT messages into `events`, 16 times, and prints the
 *                    nanoseconds that reading took, and the sum of their first words
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void iterate(struct bpf_link *link)
{
	char bytes[4096];
	int file = bpf_iter_create(bpf_link__fd(link));
	for (ssize_t length; (length = read(file, bytes, sizeof bytes)) > 0;)
		fwrite(bytes, 1, length, stdout);
	close(file);
}

static int add(void *sum, void *message, size_t size)
{
	*(__u64 *)sum += *(__u64 *)message;
	return 0;
}

int main(int argc, char **argv)
{
	long start = now(), spent = 0;
	struct bpf_object *object = bpf_object__open_file(argv[2], NULL);
	if (!object)
		return 1;
	struct bpf_map *events = bpf_object__find_map_by_name(object, "events");
	if (!strcmp(argv[1], "read")) {
		bpf_map__set_max_entries(events, 64 << 20);
		__u32 count = atoi(argv[3]);
		bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".data"), &count, sizeof count);
	}
	if (bpf_object__load(object))
		return 1;
	if (!strcmp(argv[1], "load"))
		return printf("%ld\n", now() - start) < 0;

	struct bpf_link *link = bpf_program__attach(bpf_object__next_program(object, NULL));
	if (!link)
		return 1;
	if (!strcmp(argv[1], "iterate"))
		return iterate(link), 0;

	__u64 sum = 0;
	struct ring_buffer *ring = ring_buffer__new(bpf_map__fd(events), add, &sum, NULL);
	for (int round = 0; round < 16; round++) {
		iterate(link);
		start = now();
		ring_buffer__poll(ring, 0);
		spent += now() - start;
	}
	return printf("%ld %llu\n", spent, sum) < 0;
}
