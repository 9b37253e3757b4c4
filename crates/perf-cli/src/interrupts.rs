//! Ctrl-C, `SIGTERM` and `SIGHUP`, as something that the recorder can wait for.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR2, SIGXFSZ};
use signal_hook::{flag, low_level};

const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

pub(crate) struct Interrupts {
    arrived: UnixStream,
    notifier: UnixStream,
    caught: Arc<AtomicUsize>,
    is_fatal: Arc<AtomicBool>,
}

impl Interrupts {
    pub(crate) fn catch() -> io::Result<Self> {
        let (arrived, notifier) = UnixStream::pair()?;
        let interrupts =
            Self { arrived, notifier, caught: Arc::default(), is_fatal: Arc::default() };
        for signal in SIGNALS.into_iter().filter(|&signal| signal != SIGHUP || !is_ignored(SIGHUP))
        {
            flag::register_conditional_default(signal, Arc::clone(&interrupts.is_fatal))?;
            flag::register_usize(signal, Arc::clone(&interrupts.caught), signal as usize)?;
            low_level::pipe::register(signal, interrupts.notifier.try_clone()?)?;
        }
        // A write past `ulimit -f` then fails as on a full disk, instead of killing us.
        flag::register(SIGXFSZ, Arc::default())?;
        Ok(interrupts)
    }

    /// Once the file is complete, another Ctrl-C ends the wait for a stubborn workload.
    pub(crate) fn stop_catching(&self) {
        self.is_fatal.store(true, Ordering::SeqCst);
    }

    /// Wakes whoever waits, as a signal would.
    pub(crate) fn raise(&self) {
        // This fails only if so many are pending that another is not needed.
        let _ = (&self.notifier).write(&[0]);
    }

    /// The last signal, or zero.
    pub(crate) fn caught(&self) -> i32 {
        self.caught.load(Ordering::SeqCst) as i32
    }
}

impl AsFd for Interrupts {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.arrived.as_fd()
    }
}

/// Gives a byte for each `SIGUSR2`, which asks for a new file.
pub(crate) fn catch_switches() -> io::Result<UnixStream> {
    let (arrived, notifier) = UnixStream::pair()?;
    low_level::pipe::register(SIGUSR2, notifier)?;
    Ok(arrived)
}

/// Undoes an ignored `SIGCHLD` that we inherited, under which the kernel would discard the status
/// of each program that we run.
pub(crate) fn stop_ignoring_children() {
    if is_ignored(SIGCHLD) {
        // This fails only for a signal that cannot be caught.
        flag::register(SIGCHLD, Arc::default()).ok();
    }
}

/// As `SIGHUP` is under `nohup`.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Shells and cargo-flamegraph know an interruption by the signal that ends us. Any other signal
/// becomes a shell's status for it, so that a workload's crash dumps no core of ours.
pub(crate) fn end_by(signal: i32) -> ExitCode {
    if SIGNALS.contains(&signal) {
        low_level::emulate_default_handler(signal).ok();
    }
    ExitCode::from(128 + signal as u8)
}
