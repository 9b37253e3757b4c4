// Compiled twice and linked. With -DSTRONG it has the function that replaces the weak one.
#ifdef STRONG
int step(void) { return 11; }
#else
#include "libbpf.h"

__u64 total;

__weak int step(void) { return 1; }
AT_GETSID int add(void *ctx) { return __sync_fetch_and_add(&total, step()), 0; }
SEC("?xdp") int unwanted(void *ctx) { return XDP_PASS; }
#endif
