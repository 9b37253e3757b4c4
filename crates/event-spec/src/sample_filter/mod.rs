//! `--filter` on an event that is not a tracepoint: conditions on the fields of its samples.

mod terms;

use std::fmt;

use perf_events::Cgroup;
pub use terms::SampleField;
use terms::{TERMS, Term};

use crate::Error;

/// Which samples to keep: those for which some condition of every clause holds.
///
/// ```
/// use event_spec::{SampleField, SampleFilter};
///
/// let filter: SampleFilter = "cpu == 0 || cpu == 2, period > 1000".parse()?;
/// assert_eq!(filter.clauses()[0].len(), 2);
/// assert_eq!(filter.clauses()[1][0].field, SampleField::Period);
/// # Ok::<(), event_spec::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleFilter {
    text: String,
    clauses: Vec<Vec<Condition>>,
}

/// Holds if `field >> shift & mask` is to `value` as `comparison` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Condition {
    /// The term's name, such as `mem_op`.
    pub term: &'static str,
    /// The field that the term is all or part of.
    pub field: SampleField,
    /// The lowest of its bits there.
    pub shift: u8,
    /// The bits that count, after the shift.
    pub mask: u64,
    /// The operator. `a & b` becomes a mask of `b` and `!= 0`.
    pub comparison: Comparison,
    /// The right-hand side.
    pub value: u64,
}

/// A comparison of unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `>`
    Above,
    /// `>=`
    AtLeast,
    /// `<`
    Below,
    /// `<=`
    AtMost,
}

const FORM: &str = "write TERM OPERATOR VALUE, as in 'period > 1000', with one of == != > >= < <= \
                    &, and join conditions with , (and) or || (or)";

impl SampleFilter {
    /// The most conditions that one event's filter can have.
    pub const MAX_CONDITIONS: usize = 64;

    /// The parts between commas. None is empty.
    pub fn clauses(&self) -> &[Vec<Condition>] {
        &self.clauses
    }
}

impl std::str::FromStr for SampleFilter {
    type Err = Error;

    /// A `cgroup` term's path is looked up on this machine.
    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains("&&") {
            return Err(Error::syntax(text, "only tracepoints' filters have &&; write a comma"));
        }
        if text.split(',').flat_map(|clause| clause.split("||")).count() > Self::MAX_CONDITIONS {
            let problem = format!("a filter has at most {} conditions", Self::MAX_CONDITIONS);
            return Err(Error::syntax(text, problem));
        }
        let clause = |clause: &str| clause.split("||").map(|part| condition(part, text)).collect();
        let clauses = text.split(',').map(clause).collect::<Result<_, _>>()?;
        Ok(Self { text: text.trim().to_owned(), clauses })
    }
}

impl fmt::Display for SampleFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn condition(text: &str, whole: &str) -> Result<Condition, Error> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Error::syntax(whole, format!("a condition is missing; {FORM}")));
    }
    let is_sign = |letter| "=!<>&".contains(letter);
    let (name, rest) = text.split_at(text.find(is_sign).unwrap_or(text.len()));
    let (operator, written) =
        rest.split_at(rest.find(|letter| !is_sign(letter)).unwrap_or(rest.len()));
    let comparison = match operator {
        _ if name.is_empty() || written.is_empty() => return Err(Error::syntax(text, FORM)),
        "==" => Comparison::Equal,
        "!=" | "&" => Comparison::NotEqual,
        ">" => Comparison::Above,
        ">=" => Comparison::AtLeast,
        "<" => Comparison::Below,
        "<=" => Comparison::AtMost,
        _ => return Err(Error::syntax(text, FORM)),
    };
    let (term, written) = (find_term(name.trim(), text)?, written.trim());
    let is_equality = matches!(operator, "==" | "!=");
    let (mut shift, mut mask) = (term.shift, u64::MAX >> (64 - term.bits));

    let mut value = if term.field == SampleField::Cgroup && !is_equality {
        return Err(Error::syntax(text, "a cgroup is compared with == or !="));
    } else if let Some(number) = number(written) {
        number
    } else if term.field == SampleField::Cgroup {
        Cgroup::open(written)?.id()
    } else {
        let value;
        (shift, value) = term.named(written).ok_or_else(|| bad_value(term, text))?;
        // Processors set several flags at once, such as both TLB levels for a hit in either.
        if term.is_flags && is_equality {
            mask = value;
        }
        value
    };
    if operator == "&" {
        (mask, value) = (mask & value, 0);
    }
    Ok(Condition { term: term.name, field: term.field, shift, mask, comparison, value })
}

fn find_term(name: &str, text: &str) -> Result<&'static Term, Error> {
    TERMS.iter().find(|term| term.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<String> = TERMS.iter().map(|term| term.name.to_owned()).collect();
        let similar = crate::error::nearest(name, known.clone());
        Error::UnknownFilterTerm { filter: text.to_owned(), term: name.to_owned(), similar, known }
    })
}

fn number(text: &str) -> Option<u64> {
    match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn bad_value(term: &Term, text: &str) -> Error {
    let names: String = term.values.iter().map(|(name, _)| format!("{name}, ")).collect();
    let or = if names.is_empty() { "" } else { "or " };
    let number = "a number from 0 to 2^64-1, in decimal or after 0x";
    Error::syntax(text, format!("{} takes {names}{or}{number}", term.name))
}
