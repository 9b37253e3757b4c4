//! What a command did, and assertions that show it when they fail.

use std::fmt;
use std::process::ExitStatus;

const SHOWN_LINES: usize = 40;

/// The status and output of a command that has ended.
#[derive(Debug)]
pub struct Outcome {
    /// How it ended.
    pub status: ExitStatus,
    /// Standard output, as text.
    pub stdout: String,
    /// Standard output, unchanged.
    pub stdout_bytes: Vec<u8>,
    /// Standard error, as text.
    pub stderr: String,
    command: String,
}

impl Outcome {
    pub(crate) fn new(command: String, status: ExitStatus, stdout: Vec<u8>, stderr: &[u8]) -> Self {
        Outcome {
            status,
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stdout_bytes: stdout,
            stderr: String::from_utf8_lossy(stderr).into_owned(),
            command,
        }
    }

    /// Asserts that it exited with this status.
    #[track_caller]
    pub fn assert_status(&self, code: i32) -> &Self {
        assert!(self.status.code() == Some(code), "expected status {code}: {self}");
        self
    }

    #[track_caller]
    pub(crate) fn assert_failed(&self) {
        let refused = self.status.code().is_some_and(|code| code != 0);
        assert!(refused && !self.stderr.contains("panicked at"), "expected an error: {self}");
    }

    /// Asserts that standard output contains `text`.
    #[track_caller]
    pub fn assert_stdout_has(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "expected {text:?} on standard output: {self}");
        self
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn assert_stderr_has(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected {text:?} on standard error: {self}");
        self
    }

    /// Asserts that standard error is empty.
    #[track_caller]
    pub fn assert_quiet(&self) -> &Self {
        assert!(self.stderr.is_empty(), "expected nothing on standard error: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.command, self.status)?;
        for (name, text) in [("output", &self.stdout), ("error", &self.stderr)] {
            writeln!(f, "--- standard {name}, {} lines", text.lines().count())?;
            // An error comes last.
            let left_out = SHOWN_LINES / 2..text.lines().count().saturating_sub(SHOWN_LINES / 2);
            for (_, line) in text.lines().enumerate().filter(|(at, _)| !left_out.contains(at)) {
                writeln!(f, "{}", &line[..line.floor_char_boundary(300)])?;
            }
        }
        Ok(())
    }
}
