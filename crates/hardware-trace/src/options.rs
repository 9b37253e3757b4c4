//! perf's `--itrace`: which samples to make of a trace.

use std::str::FromStr;

const USUAL_PERIOD: Period = Period::Nanoseconds(100_000);
const USUAL_CALL_CHAIN: usize = 16;
const USUAL_LAST_BRANCHES: usize = 64;
const MOST_ENTRIES: u64 = 1024;

/// Which samples to make of a trace. Each field has its letter in perf's `--itrace`, from which it is
/// parsed. The default makes none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceOptions {
    /// `i`: an instruction in each [`period`](Self::period).
    pub instructions: bool,
    /// `y`: the same, weighed by cycles.
    pub cycles: bool,
    /// The number after `i` or `y`.
    pub period: Period,
    /// `b`: every taken branch.
    pub branches: bool,
    /// `c`: of those, only calls, and where the trace starts and stops.
    pub calls: bool,
    /// `r`: of those, only returns, and where the trace starts and stops.
    pub returns: bool,
    /// `x`: the starts and ends of memory transactions.
    pub transactions: bool,
    /// `w`: what `ptwrite` instructions wrote.
    pub ptwrites: bool,
    /// `p`: changes of frequency and sleep, and the trace's points of synchronisation.
    pub power_events: bool,
    /// `e`: where decoding failed.
    pub errors: bool,
    /// `e-o`: except for overflows.
    pub no_overflow_errors: bool,
    /// `e-l`: except for lost data.
    pub no_loss_errors: bool,
    /// `f`: accesses to the first cache.
    pub first_level_cache: bool,
    /// `m`: accesses to the last cache.
    pub last_level_cache: bool,
    /// `t`: accesses to the TLB.
    pub tlb: bool,
    /// `a`: accesses to another socket.
    pub remote_accesses: bool,
    /// `M`: all accesses to memory.
    pub memory: bool,
    /// `g`: gives instructions and transactions a call chain of at most so many frames.
    pub call_chain: Option<usize>,
    /// `l`: gives them at most so many of their last branches.
    pub last_branches: Option<usize>,
    /// `s`: leaves out so many samples at the start.
    pub skip: u64,
    /// `Z`: passes over the trace's times.
    pub timeless: bool,
    /// `A`: gives cycles at each change of time, though they may belong to a later instruction.
    pub approximate_cycles: bool,
    /// Counts all of something, with whole call chains. perf has no letter for it.
    pub exact: Option<ExactCount>,
    /// Whether these are the defaults of a view of sums, which depend on the kind of trace.
    is_for_sums: bool,
}

/// How often an instruction is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Period {
    /// Once in so many instructions.
    Instructions(u64),
    /// Once in so many ticks of the time-stamp counter.
    Ticks(u64),
    /// Once in so many nanoseconds.
    Nanoseconds(u64),
}

/// What is counted exactly, in an event of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExactCount {
    /// A sample for each run of instructions between taken branches, whose period is its length.
    Instructions,
    /// A sample for each call, in the function that it called.
    Calls,
}

/// Text that is no [`TraceOptions`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTraceOptions(String);

impl Default for Period {
    fn default() -> Self {
        USUAL_PERIOD
    }
}

impl TraceOptions {
    /// What perf's `script` makes unless told otherwise: calls, and every event that is no sample.
    pub fn for_listing() -> Self {
        Self { calls: true, cycles: true, ..Self::of_rare_events() }
    }

    /// What its `inject` makes: a sample of instructions every 100 µs, branches, and every rarer event.
    pub fn for_copying() -> Self {
        Self { instructions: true, cycles: true, branches: true, ..Self::of_rare_events() }
    }

    /// What its other views make. That is the same, but of Intel PT, call chains in place of branches.
    pub fn for_summing() -> Self {
        Self { is_for_sums: true, ..Self::for_copying() }
    }

    /// What suits a view of one event's stacks, such as a flame graph: of Intel PT, only instructions,
    /// with the longest call chains.
    pub fn for_stacks() -> Self {
        Self {
            cycles: false,
            transactions: false,
            ptwrites: false,
            power_events: false,
            call_chain: Some(MOST_ENTRIES as usize),
            ..Self::for_summing()
        }
    }

    /// The options for a trace of every instruction, whose branches are too many to sum unasked.
    pub(crate) fn for_instruction_trace(&self) -> Self {
        if !self.is_for_sums {
            return self.clone();
        }
        Self {
            branches: false,
            call_chain: self.call_chain.or(Some(USUAL_CALL_CHAIN)),
            ..self.clone()
        }
    }

    fn of_rare_events() -> Self {
        Self {
            transactions: true,
            ptwrites: true,
            power_events: true,
            errors: true,
            first_level_cache: true,
            last_level_cache: true,
            tlb: true,
            remote_accesses: true,
            memory: true,
            ..Self::default()
        }
    }

    /// Whether any taken branch is to be a sample.
    pub(crate) fn has_branches(&self) -> bool {
        self.branches || self.calls || self.returns
    }
}

impl FromStr for TraceOptions {
    type Err = InvalidTraceOptions;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut options = Self::default();
        let mut rest = Letters(text.trim());
        while let Some(letter) = rest.next_letter() {
            match letter {
                'i' | 'y' => {
                    options.instructions |= letter == 'i';
                    options.cycles |= letter == 'y';
                    options.period = rest.period()?.unwrap_or(options.period);
                }
                'e' => {
                    options.errors = true;
                    while let Some(flag) =
                        ["-o", "-l", "+o", "+l"].into_iter().find(|it| rest.take(it))
                    {
                        options.no_overflow_errors |= flag == "-o";
                        options.no_loss_errors |= flag == "-l";
                    }
                }
                'g' => options.call_chain = Some(rest.size(letter)?.unwrap_or(USUAL_CALL_CHAIN)),
                'l' => {
                    options.last_branches = Some(rest.size(letter)?.unwrap_or(USUAL_LAST_BRANCHES))
                }
                's' => {
                    options.skip = rest.number()?.ok_or_else(|| invalid("`s` needs a number"))?
                }
                'b' => options.branches = true,
                'c' => options.calls = true,
                'r' => options.returns = true,
                'x' => options.transactions = true,
                'w' => options.ptwrites = true,
                'p' => options.power_events = true,
                'f' => options.first_level_cache = true,
                'm' => options.last_level_cache = true,
                't' => options.tlb = true,
                'a' => options.remote_accesses = true,
                'M' => options.memory = true,
                'Z' => options.timeless = true,
                'A' => options.approximate_cycles = true,
                ' ' | ',' => {}
                'o' | 'I' | 'd' | 'G' | 'L' | 'q' | 'T' => {
                    return Err(invalid(&format!("perf's letter `{letter}` is not supported")));
                }
                _ => {
                    return Err(invalid(&format!(
                        "`{}` means nothing here; the letters are iybcrxwpefmtaMglsZA",
                        letter.escape_debug()
                    )));
                }
            }
        }
        Ok(options)
    }
}

fn invalid(reason: &str) -> InvalidTraceOptions {
    InvalidTraceOptions(reason.to_owned())
}

/// What is still to be parsed.
struct Letters<'t>(&'t str);

impl Letters<'_> {
    fn next_letter(&mut self) -> Option<char> {
        let letter = self.0.chars().next()?;
        self.0 = &self.0[letter.len_utf8()..];
        Some(letter)
    }

    fn take(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).map(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self) -> Result<Option<u64>, InvalidTraceOptions> {
        let text = self.0.trim_start_matches([' ', ',']);
        let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let digits = &text[..text.len() - rest.len()];
        if digits.is_empty() {
            return Ok(None);
        }
        self.0 = rest;
        digits.parse().map(Some).map_err(|_| invalid(&format!("{digits} is too large")))
    }

    fn size(&mut self, letter: char) -> Result<Option<usize>, InvalidTraceOptions> {
        match self.number()? {
            Some(size) if !(1..=MOST_ENTRIES).contains(&size) => {
                Err(invalid(&format!("the size after `{letter}` must be from 1 to {MOST_ENTRIES}")))
            }
            size => Ok(size.map(|size| size as usize)),
        }
    }

    /// A number without a unit is of nanoseconds, and zero means every instruction.
    fn period(&mut self) -> Result<Option<Period>, InvalidTraceOptions> {
        let Some(count) = self.number()? else { return Ok(None) };
        let period = match ["ms", "us", "ns", "i", "t"].into_iter().find(|unit| self.take(unit)) {
            Some("i") => Period::Instructions(count),
            Some("t") => Period::Ticks(count),
            Some("ms") => Period::Nanoseconds(count.saturating_mul(1_000_000)),
            Some("us") => Period::Nanoseconds(count.saturating_mul(1000)),
            _ => Period::Nanoseconds(count),
        };
        Ok(Some(if count == 0 { Period::Instructions(1) } else { period }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_not_taken_for_a_letter() {
        for (text, period, skip) in [
            ("i0nss1000", Period::Instructions(1), 1000),
            ("i10usle", Period::Nanoseconds(10_000), 0),
            ("i 7t", Period::Ticks(7), 0),
            ("i5is2", Period::Instructions(5), 2),
            ("ie-o", USUAL_PERIOD, 0),
        ] {
            let options: TraceOptions = text.parse().unwrap();
            assert_eq!(
                (options.period, options.skip, options.tlb),
                (period, skip, false),
                "{text}"
            );
        }
        for bad in ["z", "g0", "l2000", "s", "i99999999999999999999", "q", "e-x"] {
            assert!(bad.parse::<TraceOptions>().is_err(), "{bad}");
        }
    }
}
