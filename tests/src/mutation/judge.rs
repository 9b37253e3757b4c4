//! Runs one case within its limits, and tells whether it ended badly.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::memfd::{MFdFlags, memfd_create};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::{ends_within, wait_with_peak_memory};

const MEMORY_BYTES: u64 = 4_000_000_000;
/// Counted on the CPU, so that a busy machine makes no findings.
const CPU_SECONDS: u64 = 3;
const OUTPUT_BYTES: u64 = 256 << 20;
/// Ends a case that is blocked, and so uses no CPU time.
const PATIENCE: Duration = Duration::from_secs(60);

/// A way of ending that no input may cause.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    /// A panic, even one that was caught, with its message.
    Panic(String),
    /// Death by a signal, as from a stack overflow.
    Crash(ExitStatus),
    /// More than 3 s of CPU time, output without end, or blocking.
    Hang,
    /// More than 4 GB.
    Memory,
    /// A status other than 0, and no message.
    SilentFailure,
    /// So many samples were not shown, and nothing said so.
    SilentLoss(usize),
    /// The output has a character that a terminal would obey.
    TerminalControl,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic(message) => write!(f, "panic {message}"),
            Self::Crash(status) => write!(f, "crash, {status}"),
            Self::Hang => f.write_str("hang"),
            Self::Memory => f.write_str("excess memory"),
            Self::SilentFailure => f.write_str("failure without a message"),
            Self::SilentLoss(count) => write!(f, "{count} samples lost without a warning"),
            Self::TerminalControl => f.write_str("control character in the output"),
        }
    }
}

pub(super) struct Ending {
    pub(super) status: ExitStatus,
    pub(super) stderr: Vec<u8>,
    pub(super) time: Duration,
    pub(super) peak_bytes: u64,
    stdout: Vec<u8>,
    was_blocked: bool,
}

pub(super) fn run(
    program: &Path,
    words: &[OsString],
    environment: &[(&str, &str)],
    folder: &Path,
) -> io::Result<Ending> {
    let capture = || memfd_create("output", MFdFlags::MFD_CLOEXEC).map(File::from);
    let (stdout, stderr, start) = (capture()?, capture()?, Instant::now());
    let mut command = Command::new(program);
    command.args(words).current_dir(folder).env_clear().env("HOME", folder);
    command.envs(environment.iter().copied());
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    // Setting these before `exec` would take a full `fork`, which costs as much as a case.
    for (resource, limit) in [
        (Resource::As, MEMORY_BYTES),
        (Resource::Cpu, CPU_SECONDS),
        (Resource::Fsize, OUTPUT_BYTES),
        (Resource::Core, 0),
    ] {
        let limit = Rlimit { current: Some(limit), maximum: Some(limit) };
        prlimit(Some(Pid::from_child(&child)), resource, limit)?;
    }
    let was_blocked = !ends_within(&child, PATIENCE)?;
    if was_blocked {
        child.kill()?;
    }
    let (status, peak_bytes) = wait_with_peak_memory(child)?;
    let (time, stdout, stderr) = (start.elapsed(), contents(stdout)?, contents(stderr)?);
    Ok(Ending { status, stdout, stderr, time, peak_bytes, was_blocked })
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Ending {
    pub(super) fn lines(&self) -> usize {
        self.stdout.iter().filter(|&&byte| byte == b'\n').count()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.status == other.status && self.stdout == other.stdout && self.stderr == other.stderr
    }

    /// `least_lines` is how many the command must print, unless it says why not.
    pub(super) fn fault(&self, least_lines: usize) -> Option<Fault> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let is_silent = stderr.trim().is_empty();
        let was_stopped = matches!(self.status.signal(), Some(libc::SIGKILL | libc::SIGXFSZ));
        Some(if let Some((_, message)) = stderr.split_once("panicked at ") {
            Fault::Panic(message.lines().take(2).collect::<Vec<_>>().join(" "))
        } else if self.peak_bytes > MEMORY_BYTES
            || ["memory allocation of", "out of memory"].iter().any(|sign| stderr.contains(sign))
        {
            Fault::Memory
        } else if self.was_blocked || was_stopped {
            Fault::Hang
        } else if self.status.signal().is_some() {
            Fault::Crash(self.status)
        } else if is_silent && !self.status.success() {
            Fault::SilentFailure
        } else if is_silent && self.lines() < least_lines {
            Fault::SilentLoss(least_lines - self.lines())
        } else if acts_on_terminal(&self.stdout) || acts_on_terminal(&self.stderr) {
            Fault::TerminalControl
        } else {
            return None;
        })
    }
}

/// Whether `output` has a control character other than a tab or a line feed, or one that changes
/// the direction of text. This does not ask the product, whose answer is what is being tested.
pub fn acts_on_terminal(output: &[u8]) -> bool {
    let acts = |character| {
        matches!(character, '\0'..='\x08' | '\x0b'..='\x1f' | '\x7f'..='\u{9f}')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    output.utf8_chunks().any(|chunk| {
        chunk.valid().contains(acts) || chunk.invalid().iter().any(|byte| *byte <= 0x9f)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_recognised() {
        let crash = ExitStatus::from_raw(libc::SIGSEGV);
        for (script, expected) in [
            ("echo a; echo b", None),
            ("echo why >&2; exit 1", None),
            ("echo a; echo why >&2", None),
            ("echo a", Some(Fault::SilentLoss(1))),
            ("exit 1", Some(Fault::SilentFailure)),
            ("echo panicked at x >&2", Some(Fault::Panic("x".to_owned()))),
            ("echo memory allocation of 9 bytes failed >&2", Some(Fault::Memory)),
            ("ulimit -c 0; kill -SEGV $$", Some(Fault::Crash(crash))),
            ("while :; do :; done", Some(Fault::Hang)),
            (r"printf '\033[2J\n\n'", Some(Fault::TerminalControl)),
            (r"printf '\233\n\n'", Some(Fault::TerminalControl)),
        ] {
            let ending = run("/bin/sh".as_ref(), &["-c".into(), script.into()], &[], "/".as_ref());
            assert_eq!(ending.unwrap().fault(2), expected, "{script}");
        }
    }
}
