/* SDT markers whose arguments are x86-64 operands of each kind. A second copy of this file that is
 * compiled with -DOTHER adds another variable named `shared`. */

static volatile long shared __attribute__((used)) = 5;

#ifndef OTHER
#define MARKER(name, arguments, ...)                                                               \
    __asm__ volatile("990: nop\n"                                                                  \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"                                \
                     ".balign 4\n"                                                                 \
                     ".4byte 8, 992f - 991f, 3\n"                                                  \
                     ".asciz \"stapsdt\"\n"                                                        \
                     "991: .8byte 990b, 0, 0\n"                                                    \
                     ".asciz \"markers\", \"" name "\", \"" arguments "\"\n"                       \
                     "992: .balign 4\n"                                                            \
                     ".popsection" ::__VA_ARGS__ : "memory")

long total = -777;
struct { int first, second; } pair = {1, 22};
static short zeroed[4096];
const char *greeting = "hello";
int table[] = {10, 11, 12, 13};

int main(int argc, char **argv) {
    zeroed[4000] = 33;
    /* A probe cannot read a page that was never touched. */
    if (*(volatile const char *)greeting != 'h') return 1;
    MARKER("globals", "-8@%0 -4@%1 -2@%2", "m"(total), "m"(pair.second), "m"(zeroed[4000]));
    MARKER("texts", "8@%0 8@%1 8@%2 -4@%3", "r"(argv[1]), "m"(argv[1]), "m"(greeting), "r"(argc));
    MARKER("indexed", "-4@(%0,%1,4) -4@%2", "r"(table), "r"((long)argc), "n"(-6));
    MARKER("ambiguous", "-8@%0 1@%h1", "m"(shared), "Q"(0x1234));
}
#endif
