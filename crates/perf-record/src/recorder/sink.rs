//! One round of draining, and the end of the file.

use std::io;

use perf_session::{BusyChildren, Health};
use perfdata_format::{LossCause, Metadata, Record, SampleId, SampleTimes, Writer};

use super::{Ending, Summary};
use crate::Plan;
use crate::bpf_programs::BpfPrograms;
use crate::losses::Losses;
use crate::mapped_files::MappedFiles;
use crate::output::{Link, Output};
use crate::sampling::{self, Sampling};
use crate::tally::Tally;
use crate::tracking::Tracking;
use crate::unwinding::Unwinding;

/// Takes records from the buffers to the file.
pub(super) struct Sink {
    pub(super) writer: Writer<Output>,
    /// Present while `writer` leads to the unwinder, or to a live view.
    pub(super) unwinding: Option<Unwinding>,
    pub(super) files: MappedFiles,
    pub(super) programs: BpfPrograms,
    pub(super) tracking: Tracking,
    /// Whether the tracker's records are stored.
    tracks_apart: bool,
    losses: Losses,
    tally: Tally,
    rounds: u64,
}

impl Sink {
    pub(super) fn new(
        plan: &Plan,
        metadata: &Metadata,
        tracking: Tracking,
        writer: Writer<Output>,
        unwinding: Option<Unwinding>,
        files: MappedFiles,
    ) -> Self {
        let tracks_apart = plan.tracks_apart();
        let cause =
            if tracks_apart { LossCause::SampleBufferFull } else { LossCause::SharedBufferFull };
        Self {
            writer,
            unwinding,
            files,
            programs: BpfPrograms::new(plan),
            tracking,
            tracks_apart,
            losses: Losses::new(metadata.clone(), cause, sampling::longest_record(plan)),
            tally: Tally::new(plan),
            rounds: 0,
        }
    }

    pub(super) fn drain(&mut self, sampling: &mut Sampling, is_last: bool) -> io::Result<()> {
        // A program that is new now cannot have run before the records that are already written.
        let last_time = self.tally.latest;
        let earlier_samples = self.tally.samples;
        self.programs.look();
        let mut has_written = false;
        let mut write = |records: &[u8]| {
            has_written |= !records.is_empty();
            match &mut self.unwinding {
                Some(unwinding) => unwinding.write(records, &mut self.writer),
                None => self.writer.write_bytes(records),
            }
        };
        let mut pass = |records: &[u8]| {
            self.tally.add(records, &mut self.programs);
            self.files.pass(records, &mut write)
        };
        sampling.drain(&mut self.losses, &mut pass)?;
        // These come last, so that no sample is in an earlier round than its mapping.
        let tracked = self.tracking.take();
        if self.tracks_apart {
            pass(&tracked)?;
        }
        if self.tally.health.lost_tracking > 0 {
            self.tally.health.doubtful_samples += self.tally.samples - earlier_samples;
        }
        let is_whole = self.files.end_round(is_last, &mut write)?;
        let found_programs = self.programs.write_found(last_time, &mut self.writer)?;
        if let Some(unwinding) = &mut self.unwinding {
            let dropped = unwinding.write_loss(self.tally.latest, &mut self.writer)?;
            self.tally.health.count_loss(LossCause::Backlog, dropped);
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

    /// States each event's losses once more, in the form that perf adds up.
    pub(super) fn write_losses(&mut self, sampling: &Sampling, plan: &Plan) -> io::Result<()> {
        for (event, id, count) in sampling.lost_samples(plan) {
            let mut sample_id = SampleId::default();
            sample_id.id = Some(id);
            self.writer.write_event_record(event, &Record::LostSamples(count), &sample_id)?;
        }
        Ok(())
    }

    pub(super) fn finish(
        mut self,
        ending: Ending,
        busy_children: Option<BusyChildren>,
        link: &Link,
    ) -> io::Result<Summary> {
        self.programs.write_metadata(&mut self.writer)?;
        let features = self.writer.features_mut();
        features.sample_times = self.tally.times;
        busy_children.iter().for_each(|children| children.store(features));
        let jit_folder = features.jit_folder();
        self.writer.finish()?.close()?;
        self.files.finish(jit_folder);

        let mut health: Health = self.tally.health;
        health.samples = self.tally.samples;
        health.doubtful_samples = health.doubtful_samples.min(health.samples);
        health.busy_children = busy_children;
        Ok(Summary {
            ending,
            samples: health.samples,
            lost: health.lost,
            throttles: health.throttles,
            health,
            rounds: self.rounds,
            bytes_read: self.tally.bytes,
            bytes_written: link.bytes_written(),
        })
    }
}
