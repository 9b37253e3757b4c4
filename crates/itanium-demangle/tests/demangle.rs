//! Demangled names, against binutils and against what perf 7.3 prints.

use std::process::Command;

use itanium_demangle::demangle;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CASES: &[(&str, &str)] = &[
    (
        "_ZN12_GLOBAL__N_11fEi.isra.0.cold",
        "(anonymous namespace)::f(int) [clone .isra.0] [clone .cold]",
    ),
    ("_ZNSi4syncEv", "std::istream::sync()"),
    ("_ZNSoC1Ev", "std::basic_ostream<char, std::char_traits<char> >::basic_ostream()"),
    ("_ZN9int_rangeILj1EEC2EP9tree_node", "int_range<1u>::int_range(tree_node*)"),
    ("_Z1fIJilEEvDpOT_", "void f<int, long>(int&&, long&&)"),
    ("_Z1fIRiEvOT_", "void f<int&>(int&)"),
    (
        "_Z1fPFPFvcEiERA4_KcM1AKFvvE",
        "f(void (*(*)(int))(char), char const (&) [4], void (A::*)() const)",
    ),
    ("_ZZ4mainENKUlT_E_clIiEEDaS_", "auto main::{lambda(auto:1)#1}::operator()<int>(int) const"),
    ("_ZThn8_N1A4nameB5cxx11Ev", "non-virtual thunk to A::name[abi:cxx11]()"),
];

#[test]
fn names_are_spelled_as_in_perf() {
    for (symbol, name) in CASES {
        assert_eq!(demangle(symbol).as_deref(), Some(*name));
    }
    for symbol in ["main", "_Z", "_Z3fo", "_Z1fT_", "_Z1fS_", "_Ready", "i"] {
        assert_eq!(demangle(symbol), None, "{symbol}");
    }
}

#[test]
fn a_real_program_agrees_with_nm() {
    harness::needs!(harness::Need::CxxCompiler);
    let directory = tempfile::tempdir().unwrap();
    let object = directory.path().join("templates.o");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/templates.cc");
    let status = Command::new("c++").args(["-std=c++17", "-c", source, "-o"]).arg(&object).status();
    assert!(status.expect("this test needs a C++ compiler").success());
    let names = |flag| {
        let output = Command::new("nm").args(["-pj", flag]).arg(&object).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let (symbols, expected) = (names("--no-demangle"), names("--demangle"));
    let mut compared = 0;
    for (symbol, name) in symbols.lines().zip(expected.lines()).filter(|(a, b)| a != b) {
        assert_eq!(demangle(symbol).as_deref(), Some(name), "{symbol}");
        compared += 1;
    }
    assert!(compared > 1000, "only {compared} names");
}

#[test]
fn enormous_names_are_refused() {
    for (opening, closing) in [("P", ""), ("1aI", "E"), ("Z", ""), ("DTng", ""), ("PF", "vE")] {
        let deep = format!("_Z1f{}i{}", opening.repeat(20_000), closing.repeat(20_000));
        assert_eq!(demangle(&deep), None);
    }
    // Each parameter is twice as long as the one before.
    let doubling: String =
        ('1'..='9').chain('A'..='Z').map(|last| format!("S_IS{last}_S{last}_E")).collect();
    assert!(demangle(&format!("_Z1f1a1bS_IS0_S0_E{}", &doubling[..30])).is_some());
    assert_eq!(demangle(&format!("_Z1f1a1bS_IS0_S0_E{doubling}")), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn spliced_names_cause_no_panic(
        head in prop::sample::select(CASES),
        tail in prop::sample::select(CASES),
        cuts: [prop::sample::Index; 2],
        middle in "[A-Za-z0-9_.é]{0,3}",
    ) {
        let (head, tail) = (head.0, tail.0);
        let (head, tail) = (&head[..cuts[0].index(head.len())], &tail[cuts[1].index(tail.len())..]);
        let name = demangle(&format!("{head}{middle}{tail}"));
        prop_assert!(name.is_none_or(|name| name.len() < 4096));
    }
}
