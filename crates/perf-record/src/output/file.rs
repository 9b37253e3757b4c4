//! One recording, in a file or a pipe.

use std::io;

use perfdata_format::{Framer, Metadata, Record, RuntimeNote, SampleTimes, Writer};

use super::disk::Disk;
use crate::stages::{Closing, Records, Signal, Stage, TracePart};

pub(super) struct SingleFile {
    writer: Writer<Disk>,
    framer: Framer,
    /// Whether there are records in the present round.
    has_news: bool,
}

impl SingleFile {
    /// Writes the headers, in the pipe format unless `disk` is a regular file.
    pub(super) fn start(disk: Disk, metadata: &Metadata) -> io::Result<Self> {
        let begin = if disk.is_regular { Writer::file } else { Writer::pipe };
        let writer = begin(disk, metadata.clone())?;
        Ok(Self { writer, framer: Framer::new(metadata), has_news: false })
    }

    /// Writes records that belong to no round.
    pub(super) fn write_preamble(&mut self, records: &[u8]) -> io::Result<()> {
        self.writer.write_bytes(records)
    }

    pub(super) fn bytes_written(&self) -> u64 {
        self.writer.bytes_written()
    }

    /// Adds what only the last file of a recording has.
    pub(super) fn conclude(&mut self, closing: &Closing) -> io::Result<()> {
        self.signal(Signal::EndOfRound)?;
        // Written one by one, they are left out of the compression.
        for record in self.framer.records(&closing.last_records) {
            self.writer.write_record(&record.parse().map_err(io::Error::other)?)?;
        }
        RuntimeNote::store(&closing.runtime_notes, self.writer.features_mut());
        if let Some(children) = &closing.busy_children {
            children.store(self.writer.features_mut());
        }
        Ok(())
    }

    /// Waits until all is written.
    pub(super) fn close(mut self, times: Option<SampleTimes>) -> io::Result<()> {
        self.writer.features_mut().sample_times = times;
        self.writer.finish()?.settle()
    }
}

impl Stage for SingleFile {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        self.has_news |= !records.bytes.is_empty();
        self.writer.write_bytes(records.bytes)
    }

    fn trace(&mut self, part: TracePart<'_>) -> io::Result<()> {
        match part {
            TracePart::Preamble(preamble) => self.writer.write_trace_preamble(preamble),
            TracePart::Piece(piece) => self.writer.write_trace(piece),
        }
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfPreamble => {
                self.has_news = false;
                self.writer.write_record(&Record::FinishedInit)
            }
            Signal::EndOfRound if self.has_news => {
                self.has_news = false;
                self.writer.write_record(&Record::FinishedRound)
            }
            Signal::Flush => self.writer.flush(),
            Signal::EndOfRound | Signal::Installed | Signal::Rotate => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        self.conclude(closing)?;
        self.close(closing.totals.times.clone())
    }
}
