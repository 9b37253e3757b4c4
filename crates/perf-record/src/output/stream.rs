//! Writes to a pipe or a device without becoming deaf to a request to stop.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use rustix::io::{Errno, retry_on_intr};

/// After a request to stop, a reader that takes nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(2);
/// Nothing tells a writer when a FIFO gets a reader.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// Writes some of `bytes`. It fails as for a closed pipe if `stop` is readable and the reader stalls.
pub(super) fn write(mut file: &File, bytes: &[u8], stop: Option<&OwnedFd>) -> io::Result<usize> {
    let Some(stop) = stop else { return file.write(bytes) };
    let mut polled = [PollFd::new(file, PollFlags::OUT), PollFd::new(stop, PollFlags::IN)];
    retry_on_intr(|| poll(&mut polled, None))?;
    if polled[0].revents().is_empty() && !is_ready(file, PollFlags::OUT, PATIENCE)? {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    // A pipe that has room takes this much without blocking.
    file.write(&bytes[..bytes.len().min(rustix::pipe::PIPE_BUF)])
}

/// Opens a FIFO once it has a reader, unless `stop` becomes readable first.
pub(super) fn open_fifo(path: &Path, stop: Option<&OwnedFd>) -> io::Result<File> {
    let Some(stop) = stop else { return File::options().write(true).open(path) };
    loop {
        match File::options().write(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) => {}
            outcome => {
                let file = outcome?;
                rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
                return Ok(file);
            }
        }
        if is_ready(stop, PollFlags::IN, LOOK_INTERVAL)? {
            return Err(io::Error::other("nothing has opened it for reading"));
        }
    }
}

fn is_ready(file: impl AsFd, flags: PollFlags, within: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(within).map_err(io::Error::other)?;
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(&file, flags)], Some(&timeout)))? > 0)
}
