//! `wait4`, which alone gives the peak memory of one child, and waiting with a limit.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::Duration;
use std::{io, mem};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Waits for the child to end, for at most `limit`, and leaves it to be reaped.
pub fn ends_within(child: &Child, limit: Duration) -> io::Result<bool> {
    // SAFETY: the call takes only integers.
    let fd = unsafe { libc::syscall(libc::SYS_pidfd_open, child.id(), 0) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor was just opened, and nothing else owns it.
    let fd = unsafe { OwnedFd::from_raw_fd(fd as libc::c_int) };
    let timeout = PollTimeout::try_from(limit).map_err(io::Error::other)?;
    Ok(poll(&mut [PollFd::new(fd.as_fd(), PollFlags::POLLIN)], timeout)? > 0)
}

/// Waits for the child, and returns its status and its peak resident memory in bytes.
pub fn wait_with_peak_memory(child: Child) -> io::Result<(ExitStatus, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so all zeroes is a value of it.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the types that the call writes.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as u64 * 1024))
}
