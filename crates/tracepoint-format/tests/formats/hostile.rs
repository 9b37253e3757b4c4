//! No input may panic, overflow the stack or give text without bound.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::{KERNELS, X86_64, print};

const PRINT_FMT: &str = r#""%*.*s %#06llx %pISpc %*pbl %s %s %s %pS", REC->minus, REC->five,
    __get_rel_str(near) + 1, (u32)REC->list[REC->five & 1] / REC->minus << REC->five, REC->peer,
    64, __get_dynamic_array(mask), __print_flags(REC->wide, "|", { 8, "A" }),
    __print_array(REC->list, ({ int n = REC->five; n ?: sizeof(long); }), 4),
    __print_hex_dump("", 2, 16, 4, REC->addr, REC->five, true), REC->ip"#;

#[test]
fn expressions_past_the_limits_fall_back() {
    let doubling = "int a = a + a; ".repeat(64);
    for expression in [
        "(".repeat(10_000),
        "-".repeat(10_000),
        "1 ? 1 : ".repeat(10_000),
        "sizeof ".repeat(10_000),
        "({ typeof".repeat(10_000),
        "1 || 1 && 1 | 1 ^ 1 & 1 == 1 < 1 << 1 + 1 * __print_hex(".repeat(1000),
        format!("REC->five{}", " + 1".repeat(10_000)),
        format!("({{ int a = REC->five; {doubling} a; }})"),
        format!("{}REC->five{}", "(".repeat(60), " ?: 1)".repeat(60)),
    ] {
        let text = X86_64.print(&format!("\"%d\", {expression}"));
        assert!(text.starts_with("[FAILED TO PARSE]"), "{}", &expression[..40]);
    }
}

#[test]
fn expressions_within_the_limits_are_evaluated() {
    assert_eq!(X86_64.print(&format!("\"%d\", REC->five{}", " + 1".repeat(1000))), "1005");
    assert_eq!(X86_64.print(&format!("\"%d\", {}1{}", "(".repeat(70), ")".repeat(70))), "1");
}

#[test]
fn widths_are_limited() {
    for print_fmt in [r#""%99999999999999999999d", 1"#, r#""%.*d", 0x7fffffff, 1"#] {
        assert_eq!(X86_64.print(print_fmt).len(), 65_536);
    }
}

#[test]
fn the_format_that_is_mutated_is_valid() {
    assert!(X86_64.print(PRINT_FMT).starts_with("i  000000 127.0.0.1:443 0-1,3,32 A|"));
}

fn mutated(mut bytes: Vec<u8>, edits: &[(Index, u8)]) -> Vec<u8> {
    for (index, byte) in edits {
        *index.get_mut(&mut bytes) = *byte;
    }
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn mutated_input_gives_bounded_text(
        kernel in select(&KERNELS),
        blob_edits in vec((any::<Index>(), prop_oneof![any::<u8>(), select(b"0189%*-()[] ,")]), 0..4),
        record_edits in vec(any::<(Index, u8)>(), 0..16),
        record_length in 60..200_usize,
    ) {
        let blob = mutated(kernel.blob(&[&kernel.format(PRINT_FMT)]), &blob_edits);
        let mut record = mutated(kernel.record(), &record_edits);
        record.truncate(record_length);
        match print(&blob, &record) {
            Some(text) => prop_assert!(text.len() < 1 << 20),
            None => prop_assert!(!blob_edits.is_empty()),
        }
    }
}
