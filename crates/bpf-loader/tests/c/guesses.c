// Ways to emit messages whose types must be inferred, of which a macro chooses one.
#include "libbpf.h"

struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } first SEC(".maps"), second SEC(".maps");

struct event { __u64 time; char text[16]; };
struct totals { __u64 in, out, lost; };
struct pair { __u64 left, right; };
struct count { __u32 number; };
volatile __u32 length;

#define EMIT(ring, variable, size) bpf_ringbuf_output(&ring, &variable, size, 0)

AT_GETSID int emit(void *ctx) {
    struct event event = {};
#if defined(VARYING)
    struct pair pair = {};
    struct count count = {};
    EMIT(first, event, length & 15);
    EMIT(first, pair, sizeof pair);
    EMIT(first, count, sizeof count);
#else
    EMIT(first, event, sizeof event);
#endif
#if defined(ALIKE)
    EMIT(second, event, sizeof event);
#elif defined(UNLIKE)
    struct totals totals = {};
    EMIT(second, totals, sizeof totals);
#elif defined(TEXT)
    char text[24] = {};
    EMIT(second, text, sizeof text);
    EMIT(second, text, length & 15);
#endif
    return 0;
}
