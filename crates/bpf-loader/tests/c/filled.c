// A table of programs for tail calls, which starts with one of them.
#include "common.h"

int first(void *ctx);
struct { NUMBER(type, 1); u32 *key; u64 *value; NUMBER(max_entries, 1); } plain SEC(".maps");
struct {
    NUMBER(type, 3);
    NUMBER(key_size, 4);
    NUMBER(value_size, 4);
    NUMBER(max_entries, 2);
    typeof(first) *values[];
} jumps SEC(".maps") = {.values = {[1] = first}};

SEC(SECTION) int first(void *ctx) { return 1; }
