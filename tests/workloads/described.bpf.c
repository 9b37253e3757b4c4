// An eBPF program with metadata, which spends its time in a function of its own.
// LABEL tells one test's copy from another's.

#define SEC(name) __attribute__((section(name), used))
#define QUOTE(word) #word
#define TEXT(word) QUOTE(word)

const char bpf_metadata_label[] = TEXT(LABEL);
const volatile char bpf_metadata_a_key_of_over_twenty_letters[32] = "two words";
const char not_metadata[] = "hidden";
char licence[] SEC("license") = "Dual MIT/GPL";

static __attribute__((noinline)) int spin_in_a_subprogram(int seed) {
    volatile int sum = seed;
    for (int i = 0; i < 500; i++)
        sum += i;
    return sum;
}

// The kernel keeps only 15 letters of this name outside BTF.
SEC("socket") int LABEL(unsigned *packet_length) {
    return spin_in_a_subprogram(*packet_length) & 1;
}
