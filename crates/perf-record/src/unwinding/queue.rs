//! A pipe in memory that knows how much it holds.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

/// The sender waits beyond this, which bounds even the records that are never dropped.
const MAX_CHUNKS: usize = 4096;

pub(super) struct Sender {
    chunks: mpsc::SyncSender<Vec<u8>>,
    backlog: Backlog,
}

pub(super) struct Receiver {
    chunks: mpsc::Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
    backlog: Backlog,
}

/// What has been sent and not yet read.
#[derive(Clone, Default)]
pub(super) struct Backlog(Arc<AtomicUsize>);

pub(super) fn new() -> (Sender, Receiver, Backlog) {
    let ((sender, chunks), backlog) = (mpsc::sync_channel(MAX_CHUNKS), Backlog::default());
    let receiver = Receiver { chunks, current: Cursor::default(), backlog: backlog.clone() };
    (Sender { chunks: sender, backlog: backlog.clone() }, receiver, backlog)
}

impl Backlog {
    pub(super) fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Sender {
    /// Says whether the receiver is still there.
    pub(super) fn send(&mut self, bytes: &[u8]) -> bool {
        self.backlog.0.fetch_add(bytes.len(), Ordering::Relaxed);
        // An empty chunk would read as the end.
        bytes.is_empty() || self.chunks.send(bytes.to_vec()).is_ok()
    }
}

impl Read for Receiver {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        let count = self.current.read(buffer)?;
        self.backlog.0.fetch_sub(count, Ordering::Relaxed);
        Ok(count)
    }
}
