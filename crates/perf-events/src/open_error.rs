//! Why the kernel refused an event.

use std::io;

/// perf_event_open(2) failed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct OpenError(#[from] io::Error);

/// The kinds of refusal that call for different remedies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The user lacks a privilege, or a sandbox forbids the call.
    Permission,
    /// No PMU provides the event.
    NoSuchEvent,
    /// The PMU has the event, but cannot do something that was asked with it.
    Unsupported,
    /// A setting is out of range, conflicts with another, or is newer than the kernel.
    Invalid,
    /// The thread does not exist.
    NoSuchThread,
    /// The process or the system has no file descriptor left.
    TooManyFiles,
    /// The hardware is taken: by an exclusive event, or by other breakpoints.
    Busy,
    /// Anything else.
    Other,
}

impl OpenError {
    /// Which kind of refusal this is.
    pub fn refusal(&self) -> Refusal {
        match self.0.raw_os_error() {
            Some(libc::EACCES | libc::EPERM) => Refusal::Permission,
            Some(libc::ENOENT | libc::ENODEV | libc::ENXIO) => Refusal::NoSuchEvent,
            Some(libc::EOPNOTSUPP) => Refusal::Unsupported,
            Some(libc::EINVAL | libc::E2BIG | libc::EOVERFLOW) => Refusal::Invalid,
            Some(libc::ESRCH) => Refusal::NoSuchThread,
            Some(libc::EMFILE | libc::ENFILE) => Refusal::TooManyFiles,
            Some(libc::EBUSY | libc::ENOSPC) => Refusal::Busy,
            _ => Refusal::Other,
        }
    }
}
