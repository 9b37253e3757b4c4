//! The calls that one thread is in.
//!
//! To count calls and returns is not enough. A trace starts in the middle of calls, `longjmp` and
//! exceptions leave several at once, and a signal's handler is entered by none. So a return is matched
//! with its call by address, and every branch is checked against the function that it lands in.

use std::sync::Arc;

use perf_session::BranchFlags;

/// A return lands at most so far after its call.
const LONGEST_INSTRUCTION: u64 = 15;
/// Code that calls and never returns must not take all memory, nor slow every search.
const MAX_DEPTH: usize = 10_000;

pub(super) struct Branch {
    pub(super) flags: BranchFlags,
    /// `None` where the trace starts.
    pub(super) source: Option<Place>,
    /// `None` where it stops.
    pub(super) target: Option<Place>,
}

pub(super) struct Place {
    pub(super) address: u64,
    pub(super) function: Arc<str>,
    /// Whether it is the function's first instruction.
    pub(super) is_entry: bool,
}

pub(super) enum Change<'a> {
    Entered(&'a str),
    /// The innermost function ends.
    Left,
}

/// The outermost comes first.
#[derive(Default)]
pub(super) struct OpenCalls(Vec<Call>);

struct Call {
    function: Arc<str>,
    /// The function that was called, which may since have jumped to `function`.
    callee: Arc<str>,
    /// The address of the call, if that was seen.
    site: Option<u64>,
}

impl OpenCalls {
    pub(super) fn follow(&mut self, branch: Branch, tell: &mut impl FnMut(Change<'_>)) {
        let site = branch.source.as_ref().map(|source| source.address);
        if let Some(source) = branch.source {
            self.arrive_in(source.function, tell);
        }
        // While the thread is in the kernel or off its CPU, its calls go on.
        let Some(target) = branch.target else { return };
        if site.is_none() {
            self.resume_at(target, tell);
        } else if branch.flags.contains(BranchFlags::CALL) {
            self.enter(Call::new(target.function, site), tell);
        } else if branch.flags.contains(BranchFlags::RETURN) {
            let returned = self.0.iter().rposition(|call| call.returns_to(target.address));
            self.leave_from(returned.unwrap_or(self.0.len().saturating_sub(1)), tell);
            self.arrive_in(target.function, tell);
        } else {
            self.jump_to(target, tell);
        }
    }

    pub(super) fn leave_all(&mut self, tell: &mut impl FnMut(Change<'_>)) {
        self.leave_from(0, tell);
    }

    /// A trace that starts at the entry of another function is in a signal's handler.
    fn resume_at(&mut self, target: Place, tell: &mut impl FnMut(Change<'_>)) {
        if target.is_entry && self.0.last().is_none_or(|call| call.function != target.function) {
            self.enter(Call::new(target.function, None), tell);
        } else {
            self.arrive_in(target.function, tell);
        }
    }

    /// A jump into the middle of a caller is a `longjmp`, or an exception. Any other is a tail call, or
    /// leads to or from a part of the function that has its own name.
    fn jump_to(&mut self, target: Place, tell: &mut impl FnMut(Change<'_>)) {
        let is_in =
            |call: &Call| call.function == target.function || call.callee == target.function;
        if let Some(caller) = self.0.iter().rposition(is_in).filter(|_| !target.is_entry) {
            self.leave_from(caller + 1, tell);
        }
        if let Some(call) = self.0.last_mut().filter(|call| call.function != target.function) {
            tell(Change::Left);
            tell(Change::Entered(&target.function));
            call.function = target.function;
        }
    }

    /// Makes `function` the innermost, in a call that was not seen if it has no open one.
    fn arrive_in(&mut self, function: Arc<str>, tell: &mut impl FnMut(Change<'_>)) {
        match self.0.iter().rposition(|call| call.function == function) {
            Some(position) => self.leave_from(position + 1, tell),
            None => self.enter(Call::new(function, None), tell),
        }
    }

    fn enter(&mut self, call: Call, tell: &mut impl FnMut(Change<'_>)) {
        if self.0.len() == MAX_DEPTH {
            self.leave_all(tell);
        }
        tell(Change::Entered(&call.function));
        self.0.push(call);
    }

    fn leave_from(&mut self, position: usize, tell: &mut impl FnMut(Change<'_>)) {
        self.0.drain(position..).for_each(|_| tell(Change::Left));
    }
}

impl Call {
    fn new(function: Arc<str>, site: Option<u64>) -> Self {
        Self { callee: function.clone(), function, site }
    }

    /// An interrupt returns to the very address at which it came.
    fn returns_to(&self, address: u64) -> bool {
        self.site.is_some_and(|site| address.wrapping_sub(site) <= LONGEST_INSTRUCTION)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A place is a function's letter and an offset, or `-`. The answer has a bracket for each call.
    fn nesting(branches: &str) -> String {
        let place = |text: &str| {
            let (function, offset) = text.split_at(1);
            let offset: u64 = offset.parse().ok()?;
            let address = u64::from(function.as_bytes()[0]) * 1000 + offset;
            Some(Place { address, function: function.into(), is_entry: offset == 0 })
        };
        let (mut calls, mut text) = (OpenCalls::default(), String::new());
        let mut tell = |change: Change<'_>| match change {
            Change::Entered(function) => text.extend([function, "("]),
            Change::Left => text.push(')'),
        };
        for branch in branches.split(", ") {
            let words: Vec<_> = branch.split(' ').collect();
            let flags = match words[1] {
                "calls" => BranchFlags::CALL,
                "returns" => BranchFlags::RETURN,
                _ => BranchFlags::BRANCH,
            };
            calls.follow(
                Branch { flags, source: place(words[0]), target: place(words[2]) },
                &mut tell,
            );
        }
        calls.leave_all(&mut tell);
        text
    }

    #[test]
    fn calls_nest_however_they_are_entered_and_left() {
        for (case, branches, expected) in [
            (
                "recursion",
                "a5 calls a0, a5 calls a0, a90 returns a10, a20 calls b0",
                "a(a(a()b()))",
            ),
            ("unseen caller", "b5 returns a10, a20 calls c0", "b()a(c())"),
            ("tail call", "a5 calls b0, b5 jumps c0, c5 returns a10", "a(b()c())"),
            ("longjmp", "a5 calls b0, b5 calls c0, c5 jumps a50, a60 calls d0", "a(b(c())d())"),
            (
                "cold part",
                "a5 calls a0, a9 jumps c0, c5 jumps a50, a90 returns a10",
                "a(a()c()a())",
            ),
            ("system call", "a5 calls b0, b5 calls -, - jumps b7, b9 returns a10", "a(b())"),
            (
                "signal",
                "a5 jumps -, - jumps h0, h5 returns r0, r5 calls -, - jumps a5, a9 calls b0",
                "a(h()r()b())",
            ),
        ] {
            assert_eq!(nesting(branches), expected, "{case}");
        }
    }
}
