//! Puts the workers' records into the file.

use std::io;
use std::time::Instant;

use perfdata_format::{Record, Writer};

use super::ROUND_INTERVAL;
use super::chains::Records;
use crate::output::Output;

pub(super) struct Store {
    file: Writer<Output>,
    bytes: u64,
    /// How many of them are in finished rounds.
    bytes_flushed: u64,
    last_flush: Instant,
}

impl Store {
    pub(super) fn new(file: Writer<Output>) -> Self {
        Self { file, bytes: 0, bytes_flushed: 0, last_flush: Instant::now() }
    }

    /// The recorder ends rounds even when idle, so this is called often enough to flush in time.
    pub(super) fn commit(&mut self, records: &mut Records) -> io::Result<()> {
        if let Some(failure) = records.failure.take() {
            return Err(failure);
        }
        let (initial, rest) = records.bytes.split_at(records.end_of_init.unwrap_or(0));
        if records.end_of_init.take().is_some() {
            self.file.write_bytes(initial)?;
            self.file.write_record(&Record::FinishedInit)?;
        }
        self.file.write_bytes(rest)?;
        self.bytes += records.bytes.len() as u64;
        records.bytes.clear();
        if self.last_flush.elapsed() >= ROUND_INTERVAL { self.end_round() } else { Ok(()) }
    }

    /// Gives the file, and the size of its records before compression.
    pub(super) fn finish(mut self) -> io::Result<(Writer<Output>, u64)> {
        self.end_round()?;
        Ok((self.file, self.bytes))
    }

    /// The records are in order of time by now, so a round may end anywhere.
    fn end_round(&mut self) -> io::Result<()> {
        if self.bytes > self.bytes_flushed {
            self.file.write_record(&Record::FinishedRound)?;
            self.file.flush()?;
            (self.bytes_flushed, self.last_flush) = (self.bytes, Instant::now());
        }
        Ok(())
    }
}
