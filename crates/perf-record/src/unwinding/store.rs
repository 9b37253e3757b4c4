//! Puts the workers' records into the file.

use std::io;
use std::time::Instant;

use perfdata_format::{Record, Writer};

use super::chains::Records;
use super::{ROUND_INTERVAL, Stored};
use crate::off_cpu::Waits;
use crate::output::Output;

pub(super) struct Store {
    file: Writer<Output>,
    waits: Option<Waits>,
    bytes: u64,
    /// How many of them are in finished rounds.
    bytes_flushed: u64,
    last_flush: Instant,
}

impl Store {
    pub(super) fn new(file: Writer<Output>, waits: Option<Waits>) -> Self {
        Self { file, waits, bytes: 0, bytes_flushed: 0, last_flush: Instant::now() }
    }

    /// The recorder ends rounds even when idle, so this is called often enough to flush in time.
    pub(super) fn commit(&mut self, records: &mut Records) -> io::Result<()> {
        if let Some(failure) = records.failure.take() {
            return Err(failure);
        }
        if let Some(waits) = self.waits.as_mut().filter(|_| !records.changes.is_empty()) {
            let (mut merged, mut copied) = (Vec::with_capacity(records.bytes.len()), 0);
            for (position, change) in records.changes.drain(..) {
                merged.extend_from_slice(&records.bytes[copied..position]);
                copied = position;
                let before = merged.len();
                waits.apply(change, &mut merged)?;
                // The end of the initial records keeps its place among the others.
                if let Some(end) = records.end_of_init.as_mut().filter(|end| **end > before) {
                    *end += merged.len() - before;
                }
            }
            merged.extend_from_slice(&records.bytes[copied..]);
            records.bytes = merged;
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

    /// `samples` is how many the workers stored, and `end` the time at which sampling stopped.
    pub(super) fn finish(
        mut self,
        samples: u64,
        end: Option<u64>,
    ) -> io::Result<(Writer<Output>, Stored)> {
        let mut last = Records::default();
        if let Some((waits, end)) = self.waits.as_mut().zip(end) {
            waits.finish(end, &mut last.bytes)?;
        }
        self.commit(&mut last)?;
        self.end_round()?;
        let (waits, last_wait) = self.waits.map_or((0, None), |it| (it.samples, it.last_time));
        Ok((self.file, Stored { samples: samples + waits, bytes: self.bytes, last_wait }))
    }

    /// The records are in order of time by now, so a round may end anywhere.
    fn end_round(&mut self) -> io::Result<()> {
        if self.bytes > self.bytes_flushed {
            self.file.write_record(&Record::FinishedRound)?;
            (self.bytes_flushed, self.last_flush) = (self.bytes, Instant::now());
        }
        self.file.flush()
    }
}
