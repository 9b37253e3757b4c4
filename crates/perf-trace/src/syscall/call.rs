//! One system call, as far as it was seen.

use std::borrow::Cow;
use std::sync::Arc;

use perf_session::Stack;

use super::abi::{Argument, Width};
use super::details::{Details, Piece};
use super::errno::ErrorNumber;

/// What the kernel gives as the number of a call that has replaced its thread's registers.
pub(super) const FORGOTTEN_NUMBER: i64 = -1;

#[derive(Debug)]
pub(super) struct Call {
    pub(super) number: i64,
    pub(super) name: Option<&'static str>,
    pub(super) width: Width,
    pub(super) caller: Caller,
    pub(super) stack: Option<Arc<Stack>>,
    /// `None` if it began before the trace, or its record was lost.
    pub(super) entry: Option<Entry>,
    pub(super) end: CallEnd,
}

/// A thread, at the start of its call or at another event.
#[derive(Clone, Debug)]
pub(super) struct Caller {
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) comm: Vec<u8>,
    pub(super) cpu: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) time: u64,
    pub(super) registers: [u64; 6],
    pub(super) details: Option<Details>,
    /// Set if the entry was not seen, and `/proc` told at `time` that the call was going on. It has
    /// the file of each argument that could be a descriptor.
    pub(super) found_waiting: Option<Box<[Option<Vec<u8>>; 6]>>,
    /// Whether a line has already said that the call is waiting.
    pub(super) was_announced: bool,
}

#[derive(Debug)]
pub(super) enum CallEnd {
    Returned {
        time: u64,
        result: i64,
        details: Option<Details>,
    },
    /// It is one that ends its thread.
    NeverReturns,
    /// It was still going on at this time, when the trace or its thread ended.
    Unfinished {
        time: u64,
    },
    /// The trace lacks its exit.
    Lost,
}

impl Call {
    /// The time of its entry, if that was seen.
    pub(super) fn start(&self) -> Option<u64> {
        self.entry.as_ref().filter(|entry| entry.found_waiting.is_none()).map(|entry| entry.time)
    }

    pub(super) fn duration(&self) -> Option<u64> {
        let CallEnd::Returned { time, .. } = self.end else { return None };
        Some(time.saturating_sub(self.start()?))
    }

    /// How long it was seen to go on.
    pub(super) fn least_duration(&self) -> Option<u64> {
        let (CallEnd::Returned { time, .. } | CallEnd::Unfinished { time }) = self.end else {
            return None;
        };
        Some(time.saturating_sub(self.entry.as_ref()?.time))
    }

    pub(super) fn error(&self) -> Option<ErrorNumber> {
        let CallEnd::Returned { result, .. } = self.end else { return None };
        ErrorNumber::of_result(result)
    }

    /// What was copied for an argument. An output's memory means nothing until the call has succeeded.
    pub(super) fn pieces(&self, position: usize, argument: &Argument) -> Vec<Piece<'_>> {
        let at_exit = match &self.end {
            CallEnd::Returned { details, .. } => details.as_ref(),
            _ => None,
        };
        let at_entry = self.entry.as_ref().and_then(|entry| entry.details.as_ref());
        let [at_entry, at_exit] = [at_entry, at_exit]
            .map(|details| details.map(|details| details.pieces(position)).unwrap_or_default());
        let is_whole = !at_entry.is_empty() && at_entry.iter().all(|piece| piece.bytes.is_some());
        let found_no_child =
            self.name == Some("wait4") && matches!(self.end, CallEnd::Returned { result: 0, .. });
        let was_written = argument.is_output && self.error().is_none() && !found_no_child;
        if was_written && !at_exit.is_empty() {
            at_exit
        } else if !argument.is_input {
            Vec::new()
        } else if is_whole || at_exit.is_empty() {
            at_entry
        } else {
            at_exit
        }
    }
}

/// A call's name, or else one that is made of its number.
pub(super) fn label(name: Option<&'static str>, number: i64) -> Cow<'static, str> {
    match name {
        Some(name) => name.into(),
        None if number == FORGOTTEN_NUMBER => "[unknown]".into(),
        None => format!("syscall_{number}").into(),
    }
}

pub(super) fn ends_its_thread(name: Option<&str>) -> bool {
    matches!(name, Some("exit" | "exit_group"))
}

pub(super) fn executes(name: Option<&str>) -> bool {
    matches!(name, Some("execve" | "execveat"))
}

pub(super) fn restores_registers(name: Option<&str>) -> bool {
    matches!(name, Some("rt_sigreturn" | "sigreturn"))
}
