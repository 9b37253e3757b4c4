/* Counts the words of a text, whatever their case. docs/tour.md finds out why it is slow. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 300000, BUCKETS = 4096, PASSES = 100 };

__attribute__((noinline)) static char *make_text(void) {
    char *text = calloc(SIZE + 1, 1);
    for (size_t i = 0; text && i < SIZE; i++)
        text[i] = rand() % 6 ? "abcdeABCDE"[rand() % 10] : ' ';
    return text;
}

__attribute__((noinline)) static void lower_case(char *text) {
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

__attribute__((noinline)) static void count_words(const char *text, unsigned *counts) {
    for (unsigned hash = 0; *text; text++) {
        if (*text == ' ')
            counts[hash % BUCKETS]++;
        hash = *text == ' ' ? 0 : hash * 31 + (unsigned char)*text;
    }
}

int main(void) {
    static unsigned counts[BUCKETS];
    char *text = make_text();
    if (!text)
        return 1;
    lower_case(text);
    for (int pass = 0; pass < PASSES; pass++)
        count_words(text, counts);
    printf("\"a\" came %u times\n", counts['a'] / PASSES);
    free(text);
    return 0;
}
