// Runs generated code that is reused and moved. The thread is named after the running function.
//
//   jit dump FOLDER [THEN]   describes the code in FOLDER/jit-PID.dump
//   jit map PLACE [THEN]     runs it from a memfd, and describes it in /tmp/perf-PID.map. Unless PLACE
//                            is `-`, it runs from a file that is made there: `shm` for shm_open, or
//                            `shared` or `private` for one that is unlinked and mapped in that way.
//
// THEN is `seen`, to go on until perf.data has grown twice, or `stay`, to make a file named
// `staying` and live until that is removed.
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

__attribute__((section("model"), used)) static void spin(long turns) {
    while (turns--) __asm__ volatile("");
}
extern char __start_model[], __stop_model[];
#define SIZE ((uint64_t)(__stop_model - __start_model))

static FILE *out;

static uint64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void put32(uint32_t value) { fwrite(&value, sizeof value, 1, out); }
static void put64(uint64_t value) { fwrite(&value, sizeof value, 1, out); }

static void begin(uint32_t kind, uint32_t size, char *code) {
    put32(kind), put32(size), put64(now(CLOCK_MONOTONIC));
    put32(getpid()), put32(getpid()), put64((uintptr_t)code);
}

static void load(char *code, uint64_t number, const char *name) {
    begin(0, 56 + strlen(name) + 1 + SIZE, code);
    put64((uintptr_t)code), put64(SIZE), put64(number);
    fwrite(name, strlen(name) + 1, 1, out);
    fwrite(__start_model, SIZE, 1, out);
}

static void move(char *from, char *to, uint64_t number) {
    begin(1, 64, to);
    put64((uintptr_t)from), put64((uintptr_t)to), put64(SIZE), put64(number);
}

static void run(char *code, const char *name) {
    fflush(out);
    memcpy(code, __start_model, SIZE);
    __builtin___clear_cache(code, code + SIZE);
    prctl(PR_SET_NAME, name);
    uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 30000000;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end) ((void (*)(long))code)(1000000);
}

static off_t recorded(void) {
    struct stat status;
    return stat("perf.data", &status) ? 0 : status.st_size;
}

int main(int argc, char **argv) {
    assert(argc > 2);
    int is_dump = !strcmp(argv[1], "dump"), rwx = PROT_READ | PROT_WRITE | PROT_EXEC;
    char name[32];
    snprintf(name, sizeof name, "/jit-code-%d", getpid());
    int is_shm = !strcmp(argv[2], "shm"), is_private = is_dump || !strcmp(argv[2], "private");
    int memory = is_dump                 ? -1
                 : !strcmp(argv[2], "-") ? memfd_create("code", 0)
                 : is_shm                ? shm_open(name, O_RDWR | O_CREAT, 0600)
                                         : open(".", O_RDWR | O_TMPFILE, 0600);
    assert(is_dump || !ftruncate(memory, 4096));
    char *code = mmap(0, 4096, rwx, (is_private ? MAP_PRIVATE : MAP_SHARED) | (is_dump ? MAP_ANONYMOUS : 0), memory, 0);
    assert(code != MAP_FAILED);
    if (is_shm) shm_unlink(name);
    char path[4096], *other = code + 2048;

    if (is_dump) {
        snprintf(path, sizeof path, "%s/jit-%d.dump", argv[2], getpid());
        assert((out = fopen(path, "w+")));
        put32(0x4a695444), put32(1), put32(40), put32(0), put32(0), put32(getpid());
        put64(now(CLOCK_MONOTONIC)), put64(0);
        assert(mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) != MAP_FAILED);
        load(code, 1, "first"), run(code, "first");
        load(code, 2, "second"), run(code, "second");
        move(code, other, 2), load(code, 3, "third");
        run(other, "second"), run(code, "third");
    } else {
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        assert((out = fopen(path, "w")));
        fprintf(out, "%p 1000 stale\r\n%p 800 first\r\n%p 800 second\r\n", code, code, other);
        run(code, "first"), run(other, "second");
    }

    const char *then = argc > 3 ? argv[3] : "";
    for (int growths = 0; !strcmp(then, "seen") && growths < 2; growths++)
        for (off_t size = recorded(); size && size == recorded();) run(other, "second");
    if (!strcmp(then, "stay")) {
        fclose(fopen("staying", "w"));
        for (int left = 6000; left && !access("staying", F_OK); left--) usleep(10000);
    }
}
