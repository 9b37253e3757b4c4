//! The grammar of sample filters, judged by which values a condition lets through.

use event_spec::{Comparison, SampleFilter};
use proptest::prelude::*;

fn holds(text: &str, word: u64) -> bool {
    let filter: SampleFilter = text.parse().unwrap();
    filter.clauses().iter().all(|clause| {
        clause.iter().any(|condition| {
            let order = (word >> condition.shift & condition.mask).cmp(&condition.value);
            match condition.comparison {
                Comparison::Equal => order.is_eq(),
                Comparison::NotEqual => order.is_ne(),
                Comparison::Above => order.is_gt(),
                Comparison::AtLeast => order.is_ge(),
                Comparison::Below => order.is_lt(),
                Comparison::AtMost => order.is_le(),
            }
        })
    })
}

#[test]
fn or_binds_tighter_than_the_comma() {
    let kept = |text| (0..8).filter(|&word| holds(text, word)).collect::<Vec<_>>();
    assert_eq!(kept("ip == 1 || ip >= 5, ip != 6"), [1, 5, 7]);
    assert_eq!(kept(" IP<2||ip&0X4 ,\n ip<=5,ip>0"), [1, 4, 5]);
}

#[test]
fn terms_pick_their_bits() {
    // As Intel reports it: a load that hit L1 and either TLB, with no snoop.
    let load = 0x2_6810_0142;
    for (text, word, expected) in [
        ("mem_op == load, mem_lvl == L1, mem_snoop == none", load, true),
        ("mem_dtlb == l1_hit, mem_dtlb == any_hit, mem_lock != locked", load, true),
        ("mem_op == store || mem_lvl > l1 || mem_dtlb == l1_miss", load, false),
        ("mem_snoop == fwd, mem_snoop != na, mem_remote == remote", 3 << 37, true),
        ("mem_blk == by_addr, mem_hops == hops1", 4 << 40 | 2 << 43, true),
        ("weight1 == 7, ins_lat == 8, retire_lat == 9", 0x9_0008_0000_0007, true),
    ] {
        assert_eq!(holds(text, word), expected, "{text}");
    }
}

#[test]
fn mistakes_are_explained() {
    for (text, expected) in [
        ("", "a condition is missing"),
        ("ip > 0,", "a condition is missing"),
        ("ip = 1", "TERM OPERATOR VALUE"),
        ("ip >", "TERM OPERATOR VALUE"),
        ("ip > 0 && cpu == 1", "write a comma"),
        ("perod > 1", "did you mean 'period'?"),
        ("ip > -1", "ip takes a number"),
        ("mem_op == l1", "na, load, store"),
        ("cgroup > /", "== or !="),
        (&["ip > 0"; 65].join(","), "at most 64"),
    ] {
        let message = text.parse::<SampleFilter>().unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_whole_clauses_or_an_error(text in "(ip|mem_op|na|0x|[0-9é ,|&<>=!]){0,9}") {
        if let Ok(filter) = text.parse::<SampleFilter>() {
            prop_assert!(filter.clauses().iter().all(|clause| !clause.is_empty()));
        }
    }
}
