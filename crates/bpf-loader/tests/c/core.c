// Counts the hits at which a field that is declared in the wrong place is read rightly.
#include "common.h"

struct task_struct {
    int tgid;
} __attribute__((preserve_access_index));

u64 hits;

SEC(SECTION) int compare(void *ctx) {
    struct task_struct *task = (void *)current_task();
    int tgid = 0;
    read_kernel(&tgid, sizeof tgid, &task->tgid);
    if (tgid == current_ids() >> 32)
        __sync_fetch_and_add(&hits, 1);
    return 1;
}
