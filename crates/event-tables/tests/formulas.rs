//! Formulas, as text and as arithmetic.

use event_tables::{Formula, FormulaError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn value(text: &str) -> Option<f64> {
    let value_of = |name: &str| match name {
        "a" => Some(6.0),
        "cpu/b-c,d=1/k" => Some(2.0),
        _ => None,
    };
    text.parse::<Formula>().unwrap().evaluate(&value_of)
}

#[test]
fn operators_bind_as_in_the_tables() {
    for (text, expected) in [
        ("a - 2 - 1", 3.0),
        ("a / 2 / 3 * 4", 4.0),
        ("1 + a * -2", -11.0),
        (r"a / cpu@b\-c\,d\=1@k", 3.0),
        ("1e-1 * 2E+1 + 0x10 % 5", 3.0),
        ("a > 5 & a < 7", 1.0),
        ("( a > = 7 ) || ( a <= 5 )", 0.0),
        ("1 if a < 0 else 2 if a < 9 else 3", 2.0),
        ("max(min(a, 4), 1) + d_ratio(0, 0)", 4.0),
        ("a if 1 else unknown", 6.0),
        ("unknown > 1 | a > 1", 1.0),
    ] {
        assert_eq!(value(text), Some(expected), "{text}");
    }
}

#[test]
fn what_cannot_be_worked_out_has_no_value() {
    for text in [
        "a / 0",
        "min(a / 0, 1)",
        "1 / (a / 0)",
        "d_ratio(0, 0)",
        "d_ratio(a, 0) + 1",
        "unknown * 0",
        "1e308 * 10",
    ] {
        assert_eq!(value(text), None, "{text}");
    }
}

#[test]
fn malformed_and_huge_formulas_are_refused() {
    for text in ["", "a +", "a b", "(a", "a if 1", "root(a)", "min(a)", "a[0]"] {
        assert!(matches!(text.parse::<Formula>(), Err(FormulaError::Syntax(_))), "{text}");
    }
    for start in ["(", "-", "min(1, ", "1 if 1 else "] {
        assert_eq!(start.repeat(100_000).parse::<Formula>(), Err(FormulaError::TooLarge));
    }
    assert_eq!(value(&["a"; 100_000].join("+")), Some(600_000.0));
}

fn formula() -> impl Strategy<Value = String> {
    let leaf =
        prop::sample::select(&["a", "2", "0.5", r"cpu@b\-c\,d\=1@k"][..]).prop_map(str::to_owned);
    leaf.prop_recursive(4, 32, 3, |inner| {
        let operator = prop::sample::select(&["+", "-", "*", "/", "<", ">=", "&", "|"][..]);
        prop_oneof![
            (inner.clone(), operator, inner.clone())
                .prop_map(|(a, sign, b)| format!("({a}) {sign} ({b})")),
            (inner.clone(), inner.clone(), inner)
                .prop_map(|(a, b, c)| format!("({a}) if ({b}) else max({c}, 1)")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_formula_means_the_same_once_it_is_written_out(text in formula()) {
        prop_assert_eq!(value(&text.parse::<Formula>().unwrap().to_string()), value(&text));
    }

    #[test]
    fn no_text_causes_a_panic(text in r"[a-z0-9é@\\#(),.+*<>= -]{0,24}") {
        if let Ok(formula) = text.parse::<Formula>() {
            prop_assert!(formula.evaluate(&|_| Some(1.0)).is_none_or(f64::is_finite));
        }
    }
}
