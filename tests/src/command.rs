//! A command that is yet to run.

use std::ffi::OsStr;
use std::process;

use crate::{Outcome, Running};

/// How perf 6.1 exits at a record that it does not know: `-EINVAL` as a byte.
const STOPPED_AT_UNKNOWN_RECORD: i32 = 234;

/// A command in a [`crate::Scratch`] folder.
///
/// Standard input is `/dev/null` and the outputs are files, because perf and `perf-cli` stream a
/// recording instead of using `perf.data` when they find a pipe.
#[derive(Debug)]
#[must_use = "a command does nothing until it is run"]
pub struct Command {
    command: process::Command,
    input: Option<Vec<u8>>,
}

impl Command {
    pub(crate) fn new(command: process::Command) -> Self {
        Command { command, input: None }
    }

    /// Adds one argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds several arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Adds arguments that are separated by white space.
    pub fn words(self, words: &str) -> Self {
        self.args(words.split_whitespace())
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Feeds standard input through a pipe.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Starts it in the background.
    #[track_caller]
    pub fn spawn(self) -> Running {
        Running::start(self.command, self.input)
    }

    /// Runs it to its end, whatever that is.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs it, and asserts that it exits with status 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        let outcome = self.run();
        outcome.assert_status(0);
        outcome
    }

    /// Like [`succeeds`](Self::succeeds), for a reader of our recording that may be perf 6.1.
    ///
    /// That perf prints every sample and then fails at eBPF metadata, which a recording has
    /// whenever any program with metadata was loaded, by another test for one. This passes over
    /// that one complaint.
    #[track_caller]
    pub fn reads(self) -> Outcome {
        let mut outcome = self.run();
        let is_complaint = |line: &&str| line.contains("]: failed to process type: 84");
        let (complaints, rest): (Vec<_>, Vec<_>) =
            outcome.stderr.split_inclusive('\n').partition(is_complaint);
        outcome.assert_status(if complaints.is_empty() { 0 } else { STOPPED_AT_UNKNOWN_RECORD });
        outcome.stderr = rest.concat();
        outcome
    }

    /// Runs it, and asserts that it exits with another status than 0, not by a signal or a panic.
    #[track_caller]
    pub fn fails(self) -> Outcome {
        let outcome = self.run();
        outcome.assert_failed();
        outcome
    }
}
