use crate::support::{KERNELS, check};

#[test]
fn operators_follow_c() {
    for (expression, value) in [
        ("1 + REC->five * 2 - 7 % 4", "8"),
        ("20 - REC->five - 3", "12"),
        ("(REC->five * REC->five) / 2", "12"),
        ("1 << REC->five >> 1 | 3 & 2 ^ 1", "19"),
        ("REC->minus / 2", "-1"),
        ("REC->minus >> 1", "-1"),
        ("-REC->five % 3", "-2"),
        ("~REC->five", "-6"),
        ("REC->minus < 0 && REC->five >= 5", "1"),
        ("REC->minus < 1U || REC->five <= 4", "0"),
        ("!REC->five + !!REC->wide + (REC->five != 5) + (REC->five > 4)", "2"),
        ("!REC->five ? 1 : REC->five == 5 ? 2 : 3", "2"),
        ("REC->five ?: 9", "5"),
        ("REC->five / 0", "0"),
        ("0xffffffff + 1", "0"),
        ("4294967295 + 1", "4294967296"),
        ("010 + 0b11 + 'a' + '\\n'", "118"),
        ("(u8)REC->minus", "254"),
        ("(signed char)REC->wide", "-120"),
        ("(unsigned int)REC->minus", "4294967294"),
        ("(bool)(REC->five & 4)", "1"),
        ("(blk_opf_t)(REC->five) + ( fmode_t)1", "6"),
        ("sizeof(u32) + sizeof(REC->comm) + sizeof REC->list[0]", "16"),
        ("REC->list[1] + REC->list[REC->five - 5] + *REC->comm", "621"),
        ("REC->list[2]", "0"),
        ("((u8 *)__get_dynamic_array(path))[1] + __get_dynamic_array_len(path)", "101"),
        ("(REC)->five + REC->ent.pid", "82"),
        ("__builtin_expect(!!(REC->five), 0) + jiffies_to_usecs(REC->five)", "5001"),
        ("__builtin_constant_p(REC->five) ? 0 : __fswab16(REC->five)", "1280"),
        ("({ int a = (REC->five); typeof(3) b = 3; ((a) < (b) ? (a) : (b)); })", "3"),
    ] {
        check(&[(&format!("\"%lld\", {expression}"), value)]);
    }
}

#[test]
fn a_long_is_as_wide_as_the_kernels() {
    for kernel in KERNELS {
        let expected = match kernel.long_size {
            8 => "8 ffffffffffffffff 1122334455667788",
            _ => "4 ffffffff 55667788",
        };
        assert_eq!(kernel.print(r#""%zu %llx %lx", sizeof(long), -1UL, REC->wide"#), expected);
    }
}

#[test]
fn strings() {
    check(&[
        (r#""%s" " %s %s", REC->comm, __get_str(path), __get_rel_str(near)"#, "cat /ab hi"),
        (r#""%s %s", REC->comm + 1, &REC->comm[4]"#, "at junk"),
        (r#""%s", __get_str(path)[0] ? __get_str(path) : "no" "ne""#, "/ab"),
        (r#""%s %s", REC->ip, REC->five"#, "Start \"tick\" 5"),
        (r#""\"\x41\102\t100%%""#, "\"AB\t100%"),
    ]);
}

#[test]
fn flags_and_symbols() {
    check(&[
        (r#""%s", __print_flags(REC->five, "|", { 1, "A" }, { 2, "B" }, { 1 << 2, "C" })"#, "A|C"),
        (r#""%s", __print_flags(REC->five, ",", { 5, "AC" }, { 1, "A" })"#, "AC"),
        (r#""%s", __print_flags_u64(REC->five, "|", { 0, "NONE" }, { 1, "A" }, { })"#, "A|0x4"),
        (r#""<%s>", __print_flags(0, "|", { 1, "A" }, { -1, ((void *)0) })"#, "<>"),
        (r#""%s", __print_symbolic(REC->minus, { 2, "TWO" }, { -2, "ENOENT" })"#, "ENOENT"),
        (r#""%s", __print_symbolic_u64(REC->five, { 0x100000005ULL, "HIGH" })"#, "0x5"),
        (r#""%s", __print_symbolic(1, { TIMER_SOFTIRQ, "TIMER" })"#, "TIMER"),
    ]);
}

#[test]
fn a_name_is_never_chosen_by_a_value_that_only_the_kernel_knows() {
    check(&[
        (r#""<%s>", __print_flags(0, "|", { I_DIRTY, "DIRTY" })"#, "<>"),
        (r#""%s", __print_flags(REC->five, "|", { 1 << FIRST_BIT, "FIRST" })"#, "0x5"),
        (r#""%s", REC->five & (1 << SHARED_BIT) ? "shared" : "private""#, "?"),
        (r#""%p", ((struct page *)vmemmap_base) + (REC->five)"#, "0x5"),
    ]);
}

#[test]
fn arrays() {
    check(&[
        (r#""%s", __print_hex(REC->addr, 3)"#, "20 01 0d"),
        (r#""%s", __print_hex_str(__get_dynamic_array(path), 99)"#, "2f616200"),
        (r#""<%s>", __print_hex(REC->addr, REC->minus)"#, "<>"),
        (r#""%s", __print_array(REC->list, 2, sizeof(u32))"#, "{0xa,0x200}"),
        (r#""%s", __print_dynamic_array(near, 1)"#, "{0x68,0x69,0x0}"),
        (r#""%s %s", __get_bitmask(mask), __get_cpumask(mask)"#, "00000001,0000000b 0-1,3,32"),
        (
            r#""%s", __print_hex_dump("> ", DUMP_PREFIX_OFFSET, 16, 1, REC->comm, 5, true)"#,
            "\n> 00000000: 63 61 74 00 6a                                   cat.j",
        ),
    ]);
}
