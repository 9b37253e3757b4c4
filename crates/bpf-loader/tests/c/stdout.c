// Emits a line at each hit, through an array that is declared too small.
#include "common.h"

u32 __bpf_stdout__[4] SEC("maps") = {4, 4, 4, 1};

SEC(SECTION) int greet(void *ctx) {
    char text[] = "Raise a BPF event!";
    output(ctx, &__bpf_stdout__, THIS_CPU, text, sizeof text);
    return 1;
}
