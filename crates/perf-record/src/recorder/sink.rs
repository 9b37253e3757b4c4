//! One round of draining, and the end of the file.

use std::io;

use perfdata_format::{Record, SampleId, SampleTimes, Writer};

use super::{Ending, Summary};
use crate::Plan;
use crate::bpf_programs::BpfPrograms;
use crate::counters::Counters;
use crate::mapped_files::MappedFiles;
use crate::output::{Link, Output};
use crate::tally::Tally;
use crate::unwinding::Unwinding;

/// Takes records from the buffers to the file.
pub(super) struct Sink {
    pub(super) writer: Writer<Output>,
    /// Present while `writer` leads to the unwinder, or to a live view.
    pub(super) unwinding: Option<Unwinding>,
    pub(super) files: MappedFiles,
    pub(super) programs: BpfPrograms,
    tally: Tally,
    rounds: u64,
}

impl Sink {
    pub(super) fn new(
        plan: &Plan,
        writer: Writer<Output>,
        unwinding: Option<Unwinding>,
        files: MappedFiles,
    ) -> Self {
        let (programs, tally) = (BpfPrograms::new(plan), Tally::new(plan));
        Self { writer, unwinding, files, programs, tally, rounds: 0 }
    }

    pub(super) fn drain(&mut self, counters: &mut Counters, is_last: bool) -> io::Result<()> {
        // A program that is new now cannot have run before the records that are already written.
        let last_time = self.tally.latest;
        self.programs.look();
        let mut has_written = false;
        let mut write = |records: &[u8]| {
            has_written = true;
            match &mut self.unwinding {
                Some(unwinding) => unwinding.write(records, &mut self.writer),
                None => self.writer.write_bytes(records),
            }
        };
        for ring in counters.rings() {
            ring.drain(|records| {
                self.tally.add(records, &mut self.programs);
                self.files.pass(records, &mut write)
            })?;
        }
        let is_whole = self.files.end_round(is_last, &mut write)?;
        let found_programs = self.programs.write_found(last_time, &mut self.writer)?;
        if let Some(unwinding) = &mut self.unwinding {
            unwinding.write_loss(self.tally.latest, &mut self.writer)?;
        }
        let has_news = has_written || found_programs;
        self.rounds += u64::from(has_news);
        // The unwinder holds a round's records until the next round ends, even an empty one.
        if is_whole && (has_news || self.unwinding.is_some()) {
            self.writer.write_record(&Record::FinishedRound)?;
        }
        self.writer.flush()
    }

    /// From here on, records go straight to the file.
    pub(super) fn finish_unwinding(mut self, end: Option<u64>) -> io::Result<Self> {
        if let Some(unwinding) = self.unwinding.take() {
            let (file, stored) = unwinding.finish(self.writer, end.or(self.tally.latest))?;
            stored
                .last_wait
                .into_iter()
                .for_each(|it| SampleTimes::include(&mut self.tally.times, it));
            self.writer = file;
            (self.tally.samples, self.tally.bytes) = (stored.samples, stored.bytes);
        }
        Ok(self)
    }

    /// A buffer reports a loss only with its next record, so the counters may know of more.
    pub(super) fn write_losses(&mut self, counters: &Counters) -> io::Result<u64> {
        let mut lost = 0;
        for (event, id, count) in self.tally.lost_samples(counters) {
            let mut sample_id = SampleId::default();
            sample_id.id = Some(id);
            self.writer.write_event_record(event, &Record::LostSamples(count), &sample_id)?;
            lost += count;
        }
        Ok(lost)
    }

    pub(super) fn finish(
        mut self,
        counters: &Counters,
        ending: Ending,
        link: &Link,
    ) -> io::Result<Summary> {
        let lost = self.write_losses(counters)?;
        self.programs.write_metadata(&mut self.writer)?;
        self.writer.features_mut().sample_times = self.tally.times;
        let jit_folder = self.writer.features_mut().jit_folder();
        self.writer.finish()?.close()?;
        self.files.finish(jit_folder);
        Ok(Summary {
            ending,
            samples: self.tally.samples,
            lost: lost.max(self.tally.lost),
            throttles: self.tally.throttles,
            rounds: self.rounds,
            bytes_read: self.tally.bytes,
            bytes_written: link.bytes_written(),
        })
    }
}
