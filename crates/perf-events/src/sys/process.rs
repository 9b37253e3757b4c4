//! What a workload does between `fork` and `exec`.

use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Descriptors are handed out lowest first, so this many closed ones in a row mark their end.
const LONGEST_GAP: RawFd = 1024;

/// Makes the child wait for a byte from `gate`, or exit if the parent dies first. `spawn` returns
/// as soon as it waits. If `exec` then fails, `failure` gets the error's number, big-endian.
///
/// A waiting child must not hold the descriptors that `exec` would close: whoever waits for one of
/// those pipes to close, as every other `spawn` does, would wait for this child too. So each becomes
/// a copy of `failure`, and with them the one on which the standard library reports that number.
pub(crate) fn pause_before_exec(command: &mut Command, mut gate: PipeReader, failure: PipeWriter) {
    let pause = move || {
        let (mut fd, mut last_open) = (0, 0);
        while fd - last_open <= LONGEST_GAP {
            // SAFETY: this only asks about a number.
            let flags = unsafe { libc::fcntl(fd, libc::F_GETFD) };
            if flags >= 0 {
                last_open = fd;
                if flags & libc::FD_CLOEXEC != 0 && fd != gate.as_raw_fd() {
                    // SAFETY: `fd` stays open, and its owner runs no more before `exec` or `_exit`.
                    // For `failure` itself the call fails, and changes nothing.
                    unsafe { libc::dup3(failure.as_raw_fd(), fd, libc::O_CLOEXEC) };
                }
            }
            fd += 1;
        }
        if gate.read_exact(&mut [0]).is_err() {
            // SAFETY: `_exit` runs no handlers, and is async-signal-safe.
            unsafe { libc::_exit(127) };
        }
        Ok(())
    };
    // SAFETY: `pause` takes no lock and does not allocate. It calls only fcntl, dup3, read and
    // _exit, which are async-signal-safe.
    unsafe { command.pre_exec(pause) };
}
