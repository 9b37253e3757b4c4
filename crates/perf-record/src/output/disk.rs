//! An open file, which is written at once or by a thread of its own.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::panic;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::stream;

/// What all the files of a recording share.
#[derive(Clone, Debug)]
pub(crate) struct DiskOptions {
    /// How many writes may wait for a thread. With none there is no thread.
    pub(crate) queue_length: usize,
    /// Readable once the recording should stop.
    pub(crate) stop: Option<Arc<OwnedFd>>,
    pub(crate) bytes_written: Arc<AtomicU64>,
}

pub(super) struct Disk {
    file: StoppableFile,
    pub(super) is_regular: bool,
    queue: Option<WriteQueue>,
    bytes_written: Arc<AtomicU64>,
}

struct StoppableFile {
    file: File,
    /// Only for what is not a regular file, whose reader may stall.
    stop: Option<Arc<OwnedFd>>,
}

struct WriteQueue {
    sender: SyncSender<Vec<u8>>,
    thread: JoinHandle<io::Result<()>>,
}

impl Disk {
    pub(super) fn new(file: File, options: &DiskOptions) -> io::Result<Self> {
        let is_regular = file.metadata()?.is_file();
        let stop = options.stop.clone().filter(|_| !is_regular);
        let mut queue = None;
        if options.queue_length > 0 {
            let (sender, blocks) = mpsc::sync_channel::<Vec<u8>>(options.queue_length);
            let mut file = StoppableFile { file: file.try_clone()?, stop: stop.clone() };
            let work = move || blocks.into_iter().try_for_each(|block| file.write_all(&block));
            let thread = thread::Builder::new().name("write".into()).spawn(work)?;
            queue = Some(WriteQueue { sender, thread });
        }
        let bytes_written = Arc::clone(&options.bytes_written);
        Ok(Self { file: StoppableFile { file, stop }, is_regular, queue, bytes_written })
    }

    /// Waits for the queued writes. Later ones are made at once.
    pub(super) fn settle(&mut self) -> io::Result<()> {
        let Some(WriteQueue { sender, thread }) = self.queue.take() else { return Ok(()) };
        drop(sender);
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}

impl Write for StoppableFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        stream::write(&self.file, bytes, self.stop.as_deref())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &self.queue {
            None => self.file.write(bytes)?,
            Some(WriteQueue { sender, .. }) => {
                // The thread ends early only when a write has failed.
                if sender.send(bytes.to_vec()).is_err() {
                    self.settle()?;
                }
                bytes.len()
            }
        };
        self.bytes_written.fetch_add(written as u64, Ordering::Relaxed);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Disk {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.settle()?;
        self.file.file.seek(to)
    }
}

impl Drop for Disk {
    /// A recording that fails for another reason keeps what it had drained.
    fn drop(&mut self) {
        self.settle().ok();
    }
}
