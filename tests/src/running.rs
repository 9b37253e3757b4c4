//! A command that has started.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::Outcome;

/// Only turns a hang into a failure. It is longer than the limit that `in-guest` sets itself.
const PATIENCE: Duration = Duration::from_secs(360);

/// A process that leads a group of its own. The group is killed if this is dropped early.
#[derive(Debug)]
pub struct Running {
    description: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub(crate) fn start(mut command: Command, input: Option<Vec<u8>>) -> Self {
        let description = format!("{command:?}");
        let [stdout, stderr] =
            [(); 2].map(|()| NamedTempFile::new().expect("cannot make a file for output"));
        // Otherwise a workload that copies with `copy_file_range`, as `cat` does, can write over
        // what perf-cli prints at the same moment.
        let appending = |file| File::options().append(true).open(file).expect("the file exists");
        let mut child = command
            .process_group(0)
            .stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() })
            .stdout(appending(&stdout))
            .stderr(appending(&stderr))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
        if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
            // The command is free to stop reading, so a failed write is no fault.
            thread::spawn(move || pipe.write_all(&input));
        }
        Running { description, child, stdout, stderr }
    }

    /// Its process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal to the process alone.
    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        kill(self.leader(), signal).expect("cannot signal the process");
    }

    /// Interrupts the whole group, as a terminal does.
    #[track_caller]
    pub fn ctrl_c(&self) {
        killpg(self.leader(), Signal::SIGINT).expect("cannot signal the process group");
    }

    /// Waits until standard output or standard error has a whole line with `text`, and returns it.
    #[track_caller]
    pub fn wait_for_line(&mut self, text: &str) -> String {
        self.wait_for_lines(text, 1)
    }

    /// Waits until there are `count` such lines, and returns the last of them.
    #[track_caller]
    pub fn wait_for_lines(&mut self, text: &str, count: usize) -> String {
        self.poll(&format!("a line with {text:?}"), |running| {
            let ended = running.status().is_some();
            let outcome = running.outcome(ExitStatus::default());
            let line = (outcome.stdout.split_inclusive('\n'))
                .chain(outcome.stderr.split_inclusive('\n'))
                .filter_map(|line| line.strip_suffix('\n').filter(|line| line.contains(text)))
                .nth(count - 1);
            assert!(line.is_some() || !ended, "ended without {text:?}: {}", running.finish());
            line.map(str::to_owned)
        })
    }

    /// Waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        self.poll("its end", Running::status);
        self.finish()
    }

    #[track_caller]
    fn poll<T>(&mut self, awaited: &str, mut check: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(value) = check(self) {
                return value;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {awaited}: {}", self.finish());
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn leader(&self) -> Pid {
        Pid::from_raw(self.pid() as i32)
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the process is our child")
    }

    /// Kills the group if its leader still runs: after that, the ID may be another's.
    fn stop(&mut self) -> ExitStatus {
        if self.status().is_none() {
            let _ = killpg(self.leader(), Signal::SIGKILL);
        }
        self.child.wait().expect("the process is our child")
    }

    fn finish(&mut self) -> Outcome {
        let status = self.stop();
        self.outcome(status)
    }

    fn outcome(&self, status: ExitStatus) -> Outcome {
        let [stdout, stderr] =
            [&self.stdout, &self.stderr].map(|file| fs::read(file).expect("the file exists"));
        Outcome::new(self.description.clone(), status, stdout, &stderr)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}
