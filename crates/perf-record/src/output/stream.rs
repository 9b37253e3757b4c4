//! Writes to a pipe or a device without becoming deaf to a request to stop.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use event_targets::sampling::{Readiness, wait_for};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// After a request to stop, a reader that takes nothing for this long is given up on.
const PATIENCE_MS: u16 = 2000;
/// Nothing tells a writer when a FIFO gets a reader.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// Writes some of `bytes`. It fails as for a closed pipe if `stop` is readable and the reader stalls.
pub(super) fn write(mut file: &File, bytes: &[u8], stop: Option<&OwnedFd>) -> io::Result<usize> {
    let Some(stop) = stop else { return file.write(bytes) };
    let room = || PollFd::new(file.as_fd(), PollFlags::POLLOUT);
    let mut polled = [room(), PollFd::new(stop.as_fd(), PollFlags::POLLIN)];
    // `write_all` calls again after an interruption.
    poll(&mut polled, PollTimeout::NONE)?;
    if polled[0].any() == Some(false) && poll(&mut [room()], PATIENCE_MS)? == 0 {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    // A pipe that has room takes this much without blocking.
    file.write(&bytes[..bytes.len().min(nix::libc::PIPE_BUF)])
}

/// Opens a FIFO once it has a reader, unless `stop` becomes readable first.
pub(super) fn open_fifo(path: &Path, stop: Option<&OwnedFd>) -> io::Result<File> {
    let Some(stop) = stop else { return File::options().write(true).open(path) };
    loop {
        match File::options().write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path) {
            Err(error) if error.raw_os_error() == Some(Errno::ENXIO as i32) => {}
            outcome => {
                let file = outcome?;
                fcntl(&file, FcntlArg::F_SETFL(OFlag::empty()))?;
                return Ok(file);
            }
        }
        if wait_for([stop.as_fd()], Some(LOOK_INTERVAL))? != [Readiness::Idle] {
            return Err(io::Error::other("nothing has opened it for reading"));
        }
    }
}
