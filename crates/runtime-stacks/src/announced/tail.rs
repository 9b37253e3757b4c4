//! Reads a file that a runtime writes for us in its `/tmp`, as it grows.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use nix::fcntl::OFlag;

use crate::process::Process;

/// So much is taken at a time, and no line or record is longer.
const MOST_WAITING: u64 = 64 << 20;

/// Dropping it removes the file.
pub(super) struct Tail {
    path: PathBuf,
    /// Keeps the path within reach once the process has ended.
    _folder: File,
    /// The file need not exist at first.
    file: Option<File>,
    /// What has been read and not yet used.
    pub(super) waiting: Vec<u8>,
}

impl Tail {
    pub(super) fn new(process: &Process, name: &str) -> Option<Self> {
        let folder = File::open(format!("/proc/{}/root/tmp", process.pid)).ok()?;
        let path = path_of(&folder).join(name);
        Some(Self { path, _folder: folder, file: None, waiting: Vec::new() })
    }

    /// Whatever cannot be read leaves code without names, which the recording's health shows.
    pub(super) fn read_on(&mut self) {
        if self.file.is_none() {
            // Anyone may have put a link or a FIFO in `/tmp`.
            let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
            let file = File::options().read(true).custom_flags(flags).open(&self.path).ok();
            self.file = file.filter(|file| file.metadata().is_ok_and(|status| status.is_file()));
        }
        if let Some(file) = &self.file {
            let room = MOST_WAITING.saturating_sub(self.waiting.len() as u64);
            file.take(room).read_to_end(&mut self.waiting).ok();
        }
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

pub(super) fn path_of(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}", folder.as_raw_fd()).into()
}
