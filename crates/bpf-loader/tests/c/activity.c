// Does what the tools of libbpf-tools watch, a known number of times.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

KEEP void nap(void) { usleep(20000); }
KEEP char *readline(void) { return strdup("echo hello"); }

int main(void) {
    char byte = 0;
    int file = open("/tmp/watched", O_CREAT | O_RDWR, 0600);
    for (int round = 0; round < 7; round++)
        write(file, &byte, 1);
    for (int round = 0; round < 3; round++)
        fsync(file);
    close(file);
    unlink("/tmp/watched");

    for (int round = 0; round < 5; round++) {
        nap();
        getsid(1);
        __asm__ volatile("990: nop\n"
                         ".pushsection .note.stapsdt, \"\", \"note\"\n"
                         ".balign 4\n"
                         ".4byte 8, 992f - 991f, 3\n"
                         ".asciz \"stapsdt\"\n"
                         "991: .8byte 990b, 0, 0\n"
                         ".asciz \"hotspot\", \"gc__begin\", \"\"\n"
                         "992: .balign 4\n"
                         ".popsection");
    }
    // The tool looks only at a shell's lines.
    prctl(PR_SET_NAME, "bash");
    readline();
    prctl(PR_SET_NAME, "activity");

    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST}, *found;
    getaddrinfo("127.0.0.1", 0, &numeric, &found);

    struct sockaddr_in address = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (void *)&address, sizeof address);
    listen(listener, 4);
    for (int round = 0; round < 2; round++)
        connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);

    while (clock() < CLOCKS_PER_SEC / 2)
        ;
    return 0;
}
