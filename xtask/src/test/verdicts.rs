//! What `cargo test` says of each test.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

#[derive(Debug, Default)]
pub(super) struct Verdicts {
    pub(super) passed: Vec<String>,
    pub(super) failed: Vec<String>,
    /// A test program has begun and not yet given its result.
    is_running: bool,
    has_crashed: bool,
}

impl Verdicts {
    /// Runs the command, passing its output on. It also says whether the command succeeded.
    pub(super) fn collect(command: &mut Command) -> Result<(Self, bool)> {
        let mut cargo = command.stdout(Stdio::piped()).spawn().context("cannot run cargo")?;
        let mut verdicts = Self::default();
        for line in BufReader::new(cargo.stdout.take().context("cargo has no pipe")?).split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            println!("{line}");
            verdicts.read(&line);
        }
        Ok((verdicts, cargo.wait()?.success()))
    }

    fn read(&mut self, line: &str) {
        if line.starts_with("test result: ") {
            self.is_running = false;
        } else if line.starts_with("running ") {
            self.has_crashed |= self.is_running;
            self.is_running = true;
        } else if let Some(test) = line.strip_prefix("test ") {
            self.passed.extend(test.strip_suffix(" ... ok").map(str::to_owned));
            self.failed.extend(test.strip_suffix(" ... FAILED").map(str::to_owned));
        }
    }

    /// Whether the failed tests are the whole reason for a failed run.
    pub(super) fn explain_failure(&self) -> bool {
        !self.failed.is_empty() && !self.has_crashed && !self.is_running
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAILING: &str =
        "running 2 tests\ntest a ... ok\ntest b::c ... FAILED\ntest result: FAILED.\n";
    const CRASHING: &str = "running 2 tests\ntest d ... ok\n";

    fn read(parts: &[&str]) -> Verdicts {
        let mut verdicts = Verdicts::default();
        parts.concat().lines().for_each(|line| verdicts.read(line));
        verdicts
    }

    #[test]
    fn a_failed_test_does_not_hide_a_crash_or_a_failed_build() {
        let verdicts = read(&[FAILING]);
        assert_eq!([&verdicts.passed[..], &verdicts.failed[..]], [["a"], ["b::c"]]);
        assert!(verdicts.explain_failure());
        for parts in [&[FAILING, CRASHING][..], &[CRASHING, FAILING], &[]] {
            assert!(!read(parts).explain_failure(), "{parts:?}");
        }
    }
}
