/* Built against structures shorter than today's, each followed by bytes that must not change. */
#include <stdint.h>
#include <string.h>

struct old_al {
    uint32_t size, symoff;
    const char *sym;
};

extern struct {
    void *resolve_ip, *resolve_addr, *args;
    int32_t (*resolve_address)(void *ctx, uint64_t address, struct old_al *al);
} perf_dlfilter_fns;
extern char after_fns[64] __attribute__((visibility("hidden")));

/* C does not promise to keep two variables next to each other. */
__asm__(".pushsection .data\n.balign 8\n.globl perf_dlfilter_fns\n"
        ".type perf_dlfilter_fns, %object\n.size perf_dlfilter_fns, 32\n"
        "perf_dlfilter_fns: .zero 32\nafter_fns: .zero 64\n.popsection");

int filter_event(void *data, const void *sample, void *ctx)
{
    static const char zeros[64];
    struct {
        struct old_al al;
        char after[64];
    } guarded = {.al.size = sizeof guarded.al};

    if (perf_dlfilter_fns.resolve_address(ctx, 7, &guarded.al))
        return -1;
    if (memcmp(guarded.after, zeros, 64) || memcmp(after_fns, zeros, 64))
        return -2;
    return guarded.al.size == sizeof guarded.al && !strcmp(guarded.al.sym, "f7") ? 1 : -3;
}
