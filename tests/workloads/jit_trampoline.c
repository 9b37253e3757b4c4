// Calls `spin` through generated x86-64 code that keeps no frame pointer, as Python's -X perf_jit does,
// and gives that code's unwind table in ./jit-PID.dump.
#include <assert.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// sub $24,%rsp; call *%rdi; add $24,%rsp; ret
static const uint8_t CODE[] = {0x48, 0x83, 0xec, 24, 0xff, 0xd7, 0x48, 0x83, 0xc4, 24, 0xc3};
static const uint8_t TABLE[] = {
    // The common entry: addresses are relative, and the return address is at the stack pointer.
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    // The function's, which starts before the table: 32 bytes from its second instruction to its last.
    20, 0, 0, 0, 28, 0, 0, 0, 0xd0, 0xff, 0xff, 0xff, sizeof CODE, 0, 0, 0, 0, 0x44, 0x0e, 32, 0x46, 0x0e, 8, 0,
};

static FILE *out;

static void put32(uint32_t value) { fwrite(&value, sizeof value, 1, out); }
static void put64(uint64_t value) { fwrite(&value, sizeof value, 1, out); }

__attribute__((noinline)) static void spin(void) {
    for (long turns = 300000000; turns--;) __asm__ volatile("");
}

int main(void) {
    char path[32], *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    assert(code != MAP_FAILED && (out = fopen(path, "w+")));
    put32(0x4a695444), put32(1), put32(40), put32(EM_X86_64), put32(0), put32(getpid()), put64(0), put64(0);
    assert(mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) != MAP_FAILED);

    put32(4), put32(40 + sizeof TABLE), put64(0), put64(sizeof TABLE), put64(0), put64(0);
    fwrite(TABLE, sizeof TABLE, 1, out);
    put32(0), put32(56 + sizeof "trampoline" + sizeof CODE), put64(0), put32(getpid()), put32(getpid());
    put64((uintptr_t)code), put64((uintptr_t)code), put64(sizeof CODE), put64(1);
    fwrite("trampoline", sizeof "trampoline", 1, out), fwrite(CODE, sizeof CODE, 1, out);
    fclose(out);

    memcpy(code, CODE, sizeof CODE);
    ((void (*)(void (*)(void)))code)(spin);
    return 0;
}
