//! Which waits to count, and how to make rows of them.

use std::str::FromStr;

use perf_session::Stack;

use super::LockError;

/// Whose locks to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LockScope {
    /// The kernel's, from the `lock:contention_*` tracepoints.
    Kernel,
    /// Programs' own, from their futex calls.
    User,
}

/// What one row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// The code that asked for a kernel lock. Programs' locks get a row each instead.
    Caller,
    /// A lock.
    Lock,
    /// A thread that waited.
    Thread,
}

/// One of a row's figures. It parses from perf's name for it, such as `wait_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Figure {
    /// The number of waits.
    Contended,
    /// Their sum.
    Total,
    /// The longest.
    Longest,
    /// The shortest.
    Shortest,
    /// Their mean.
    Mean,
}

/// The settings of an analysis. An empty filter keeps every wait.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ContentionOptions {
    /// Whose locks.
    pub scope: LockScope,
    /// What a row stands for.
    pub grouping: Grouping,
    /// The rows with the most of this come first.
    pub order: Figure,
    /// Keeps only so many rows.
    pub max_rows: Option<usize>,
    /// Only locks of these types, such as `mutex`. For programs it can also name waits that are
    /// otherwise left out, such as `semaphore`.
    pub types: Vec<String>,
    /// Only locks with these names, or these addresses in hexadecimal.
    pub locks: Vec<String>,
    /// Only waits whose stacks have a function with one of these in its name.
    pub functions: Vec<String>,
    /// Looks at only so many of a stack's innermost frames.
    pub max_stack: Option<usize>,
    /// Passes over so many of a stack's innermost frames.
    pub stack_skip: usize,
}

impl ContentionOptions {
    /// All contention, with the longest total first.
    pub fn new(scope: LockScope) -> Self {
        Self {
            scope,
            grouping: Grouping::Caller,
            order: Figure::Total,
            max_rows: None,
            types: Vec::new(),
            locks: Vec::new(),
            functions: Vec::new(),
            max_stack: None,
            stack_skip: 0,
        }
    }

    /// Those of `known` that [`types`](Self::types) names. `rwsem` stands for `rwsem:R` and `rwsem:W`.
    pub(super) fn chosen_types(
        &self,
        known: &[&'static str],
    ) -> Result<Vec<&'static str>, LockError> {
        // perf prints `rt-mutex`, and its manual has `rtmutex` and `percpu-rwmem`.
        let plain = |name: &str| {
            let name = name.trim().to_ascii_lowercase().replace('-', "");
            name.replace("percpurwmem", "pcpusem").replace("percpurwsem", "pcpusem")
        };
        let mut chosen = Vec::new();
        for name in &self.types {
            let wanted = plain(name);
            let is_named = |known: &&'static str| {
                let known = plain(known);
                known == wanted || known.split(':').next() == Some(&wanted)
            };
            if !known.iter().any(is_named) {
                return Err(LockError::UnknownType { name: name.clone(), known: known.to_vec() });
            }
            chosen.extend(known.iter().copied().filter(is_named));
        }
        Ok(chosen)
    }

    /// A variable's name also stands for the locks inside it, and may be without its namespace.
    pub(super) fn keeps_lock(&self, address: Option<u64>, name: Option<&str>) -> bool {
        let variable = name.and_then(|name| name.split("+0x").next());
        let unqualified = variable.and_then(|variable| variable.rsplit("::").next());
        let is_meant = |wanted: &str| {
            let digits = wanted.trim_start_matches("0x").trim_start_matches("0X");
            [name, variable, unqualified].contains(&Some(wanted))
                || u64::from_str_radix(digits, 16).is_ok_and(|wanted| Some(wanted) == address)
        };
        self.locks.is_empty() || self.locks.iter().any(|wanted| is_meant(wanted.trim()))
    }

    pub(super) fn keeps_stack(&self, stack: &Stack) -> bool {
        let frames = stack.frames.iter().take(self.max_stack.unwrap_or(usize::MAX));
        let mut names = frames.filter_map(|frame| frame.function.as_deref());
        let is_wanted = |name: &[u8]| {
            let has = |part: &String| memchr::memmem::find(name, part.trim().as_bytes()).is_some();
            self.functions.iter().any(has)
        };
        self.functions.is_empty() || names.any(is_wanted)
    }
}

impl FromStr for Figure {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "contended" => Ok(Self::Contended),
            "wait_total" => Ok(Self::Total),
            "wait_max" => Ok(Self::Longest),
            "wait_min" => Ok(Self::Shortest),
            "avg_wait" => Ok(Self::Mean),
            _ => Err("give contended, wait_total, wait_max, wait_min or avg_wait"),
        }
    }
}
