//! Waits for descriptors.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Readiness {
    Idle,
    Readable,
    /// Its other end is gone, or it has failed.
    HungUp,
}

/// Sleeps until one of `files` is not idle, a signal arrives or the time is up.
pub fn wait_for<'f>(
    files: impl IntoIterator<Item = BorrowedFd<'f>>,
    timeout: Option<Duration>,
) -> io::Result<Vec<Readiness>> {
    let mut polled = Vec::from_iter(files.into_iter().map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
    match ppoll(&mut polled, timeout.map(Into::into), None) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(errno) => return Err(errno.into()),
    }
    let readiness = |file: &PollFd<'_>| match file.revents() {
        Some(state) if state.is_empty() => Readiness::Idle,
        Some(PollFlags::POLLIN) => Readiness::Readable,
        _ => Readiness::HungUp,
    };
    Ok(polled.iter().map(readiness).collect())
}
