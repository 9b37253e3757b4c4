//! An open file, which is written at once or by a thread of its own.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::panic;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::{Link, stream};

pub(crate) struct Disk {
    file: Target,
    queue: Option<Queue>,
    /// How many writes may wait for the thread. With none there is no thread.
    pub(super) queue_length: usize,
    link: Link,
}

struct Target {
    file: File,
    /// For what is not a regular file, whose reader may stall.
    stop: Option<Arc<OwnedFd>>,
}

struct Queue {
    sender: SyncSender<Vec<u8>>,
    thread: JoinHandle<io::Result<()>>,
}

impl Disk {
    pub(super) fn new(file: File, queue_length: usize, link: &Link) -> io::Result<Self> {
        let is_regular = file.metadata()?.is_file();
        let file = Target { file, stop: link.stop.clone().filter(|_| !is_regular) };
        let mut queue = None;
        if queue_length > 0 {
            let (sender, blocks) = mpsc::sync_channel::<Vec<u8>>(queue_length);
            let mut file = Target { file: file.file.try_clone()?, stop: file.stop.clone() };
            let work = move || blocks.into_iter().try_for_each(|block| file.write_all(&block));
            let thread = thread::Builder::new().name("write".into()).spawn(work)?;
            queue = Some(Queue { sender, thread });
        }
        Ok(Self { file, queue, queue_length, link: link.clone() })
    }

    /// Waits for the queued writes. Later ones are made at once.
    pub(super) fn settle(&mut self) -> io::Result<()> {
        let Some(Queue { sender, thread }) = self.queue.take() else { return Ok(()) };
        drop(sender);
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}

impl Write for Target {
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
            Some(Queue { sender, .. }) => {
                // The thread ends early only when a write has failed.
                if sender.send(bytes.to_vec()).is_err() {
                    self.settle()?;
                }
                bytes.len()
            }
        };
        self.link.bytes_written.fetch_add(written as u64, Ordering::Relaxed);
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
