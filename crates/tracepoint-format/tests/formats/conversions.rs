use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{X86_64, check};

#[test]
fn integers() {
    check(&[
        (r#""%d %u %hu %hhx", REC->minus, REC->minus, REC->minus, -2"#, "-2 4294967294 65534 fe"),
        (r#""%x %Lx", REC->wide, REC->wide"#, "55667788 1122334455667788"),
        (r#""[%4d][%-4d][%04d][%-04d]", -2, -2, -2, -2"#, "[  -2][-2  ][-002][-2  ]"),
        (r#""[%+d][% d][%5.3d][%05.3d][%.0d]", 5, 5, 5, 5, 0"#, "[+5][ 5][  005][  005][]"),
        (
            r#""%#x %#x %#06x %#X %018x", 0, 171, 171, 171, 1"#,
            "0 0xab 0x00ab 0XAB 000000000000000001",
        ),
        (r#""%o %#o %#o %03o", 8, 8, 0, 8"#, "10 010 0 010"),
        (r#""[%*d][%*d][%0*x]", REC->five, 1, REC->minus, 1, 3, 1"#, "[    1][1 ][001]"),
    ]);
}

#[test]
fn text() {
    check(&[
        (r#""[%5s][%-5s][%.2s]", REC->comm, REC->comm, REC->comm"#, "[  cat][cat  ][ca]"),
        (r#""[%*.*s][%.*s]", 3, 1, REC->comm, -1, REC->comm"#, "[  c][cat]"),
        (r#""%c%2c%c", REC->comm[0], REC->five ? 'y' : 'n', 0"#, "c y"),
        (
            r#""a text that is longer than thirty-two bytes""#,
            "a text that is longer than thirty-two bytes",
        ),
    ]);
}

#[test]
fn pointers() {
    check(&[
        (r#""%p %p %pK", REC->ip, ((void *)0), REC->ip"#, "0x1010 (nil) 0x1010"),
        (r#""%ps %pf", REC->ip, (void *)REC->ip"#, "schedule schedule"),
        (r#""%pS %pF %pS", REC->ip, 0x1000, 7"#, "schedule+0x10 schedule+0x0 0x7"),
        (r#""%pa", &REC->wide"#, "0x1122334455667788"),
    ]);
}

#[test]
fn pointees() {
    check(&[
        (r#""%pI4 %pi4", REC->addr, REC->addr"#, "32.1.13.184 032.001.013.184"),
        (r#""%pI4l %pI4", REC->addr, &REC->peer[4]"#, "184.13.1.32 127.0.0.1"),
        (r#""%pI6", REC->addr"#, "2001:0db8:0000:0000:0000:0000:0000:ab01"),
        (
            r#""%pI6c %pi6", REC->addr, REC->addr"#,
            "2001:db8::ab01 20010db800000000000000000000ab01",
        ),
        (r#""%pISpc %pIS", REC->peer, REC->peer"#, "127.0.0.1:443 127.0.0.1"),
        (r#""%pI6c %pISpc", REC->comm, REC->comm"#, "(einval) (einval)"),
        (r#""%pM %pmR", REC->addr, REC->addr"#, "20:01:0d:b8:00:00 0000b80d0120"),
        (r#""%pU", REC->addr"#, "20010db8-0000-0000-0000-00000000ab01"),
        (r#""%pUL", REC->addr"#, "B80D0120-0000-0000-0000-00000000AB01"),
        (r#""%*ph %3phC %*phN", 2, REC->addr, REC->addr, 2, REC->addr"#, "20 01 20:01:0d 2001"),
        (r#""%*pb %4pbl", 36, __get_dynamic_array(mask), REC->mask"#, "1,0000000b 0-1,3"),
    ]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn digits_agree_with_rusts(bits: u64, shift in 0..64, width in 0..24_usize) {
        let value: u64 = bits >> shift;
        let conversions = ["x", "X", "o", "u", "d"].map(|letter| format!("%0{width}ll{letter}"));
        let print_fmt = format!("\"{}\"{}", conversions.join(" "), format!(", {value}ULL").repeat(5));
        let signed = value.cast_signed();
        let expected = format!(
            "{value:0width$x} {value:0width$X} {value:0width$o} {value:0width$} {signed:0width$}"
        );
        prop_assert_eq!(X86_64.print(&print_fmt), expected);
    }
}
