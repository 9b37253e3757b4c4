//! Threads that decode pieces before they are needed.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use crate::protocol::{Decoder, Piece};

/// A piece that has been handed in.
pub(crate) struct Pending<D: Decoder>(Receiver<io::Result<D::Decoded>>);

type Job<D> = (Piece, SyncSender<io::Result<<D as Decoder>::Decoded>>);

/// Its threads end once it is dropped.
pub(crate) struct Pool<D: Decoder> {
    jobs: Sender<Job<D>>,
}

impl<D: Decoder> Pool<D> {
    pub(crate) fn new(decoder: Arc<D>, threads: usize) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<D>>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..threads {
            let (decoder, queue) = (Arc::clone(&decoder), Arc::clone(&queue));
            let next_job = move || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
            thread::Builder::new().spawn(move || {
                let mut cache = D::Cache::default();
                while let Ok((piece, answer)) = next_job() {
                    // Nobody waits for it once the view has ended.
                    _ = answer.send(decoder.decode(&piece, &mut cache));
                }
            })?;
        }
        Ok(Self { jobs })
    }

    pub(crate) fn start(&self, piece: Piece) -> Pending<D> {
        let (answer, pending) = mpsc::sync_channel(1);
        // Without threads the answer is dropped, which `wait` reports.
        _ = self.jobs.send((piece, answer));
        Pending(pending)
    }
}

impl<D: Decoder> Pending<D> {
    pub(crate) fn wait(self) -> io::Result<D::Decoded> {
        self.0.recv().map_err(|_| io::Error::other("a thread that decodes the trace has failed"))?
    }
}
