//! A sample's *parent*: the function of its stack whose name matches a pattern.

use std::str::FromStr;

use perf_session::{Entry, Function, FunctionId, Profile};
use regex_lite::Regex;

/// A regular expression for the names of functions. The default is perf's for parents,
/// `^sys_|^do_page_fault`.
#[derive(Clone, Debug)]
pub struct FunctionPattern(Regex);

/// Text that is no [`FunctionPattern`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("it is not a regular expression: {0}")]
pub struct InvalidFunctionPattern(String);

impl FromStr for FunctionPattern {
    type Err = InvalidFunctionPattern;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Regex::new(text).map(Self).map_err(|error| InvalidFunctionPattern(error.to_string()))
    }
}

impl Default for FunctionPattern {
    fn default() -> Self {
        "^sys_|^do_page_fault".parse().expect("it is a regular expression")
    }
}

impl FunctionPattern {
    /// An inlined function never matches.
    pub(crate) fn matches(&self, function: &Function) -> bool {
        let name = function.name.as_deref().filter(|_| !function.is_inlined);
        name.is_some_and(|name| self.0.is_match(&String::from_utf8_lossy(name)))
    }
}

/// Finds parents in one profile.
#[derive(Debug)]
pub(crate) struct Parents {
    /// By function.
    is_match: Vec<bool>,
    starts_at_caller: bool,
}

impl Parents {
    /// Of several matches in a stack, the parent is the first in the order that trees have.
    pub(crate) fn new(
        profile: &Profile,
        pattern: &FunctionPattern,
        starts_at_caller: bool,
    ) -> Self {
        let is_match = profile.functions.iter().map(|function| pattern.matches(function));
        Self { is_match: is_match.collect(), starts_at_caller }
    }

    pub(crate) fn of(&self, profile: &Profile, entry: &Entry) -> Option<FunctionId> {
        let functions = profile.own_stack(entry).iter().map(|&place| profile[place].function);
        let mut matches = functions.filter(|function| self.is_match[function.index()]);
        if self.starts_at_caller { matches.next_back() } else { matches.next() }
    }
}
