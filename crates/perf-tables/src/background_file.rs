//! Encodes a Parquet file on a thread of its own, as that is half of an export's serial work.

use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::{io, panic};

use arrow_array::RecordBatch;
use perf_export::Draft;

use crate::parquet_file::ParquetFile;

const WAITING_BATCHES: usize = 2;

pub(crate) struct BackgroundFile {
    sender: SyncSender<RecordBatch>,
    thread: Option<JoinHandle<io::Result<ParquetFile>>>,
}

impl BackgroundFile {
    pub(crate) fn new(mut file: ParquetFile) -> io::Result<Self> {
        let (sender, batches) = mpsc::sync_channel(WAITING_BATCHES);
        let write_all =
            move || batches.iter().try_for_each(|rows| file.write(&rows)).map(|()| file);
        Ok(Self { sender, thread: Some(thread::Builder::new().spawn(write_all)?) })
    }

    /// An error may be that of earlier rows.
    pub(crate) fn write(&mut self, rows: RecordBatch) -> io::Result<()> {
        self.sender.send(rows).or_else(|_| join(self.thread.take()).map(drop))
    }

    /// As [`ParquetFile::finish`].
    pub(crate) fn finish(self) -> io::Result<Draft> {
        drop(self.sender);
        join(self.thread)?.finish()
    }
}

/// There is no thread once it has failed.
fn join(thread: Option<JoinHandle<io::Result<ParquetFile>>>) -> io::Result<ParquetFile> {
    let thread = thread.ok_or(io::ErrorKind::BrokenPipe)?;
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
