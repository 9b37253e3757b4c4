//! The head of the chain: gathers records from the buffers and elsewhere, a round at a time.

use std::io;

use perfdata_format::{Framer, LossCause, Metadata, Record, RecordBuffer, SampleId};

use crate::Plan;
use crate::bpf_programs::BpfPrograms;
use crate::losses::Losses;
use crate::mapped_files::MappedFiles;
use crate::sampling::{self, Sampling};
use crate::stages::{Closing, Records, Signal, Stage, TracePart};
use crate::tracking::Tracking;

pub(super) struct Collector {
    pub(super) tracking: Tracking,
    /// Whether the tracker's records are stored.
    tracks_apart: bool,
    losses: Losses,
    programs: BpfPrograms,
    framer: Framer,
    /// For records that the recorder makes up, until they are [passed on](Self::pass_own).
    pub(super) own: RecordBuffer,
    /// How many rounds had records.
    pub(super) rounds: u64,
    pub(super) first_stage: Box<MappedFiles>,
}

impl Collector {
    pub(super) fn new(
        plan: &Plan,
        metadata: &Metadata,
        tracking: Tracking,
        first_stage: MappedFiles,
    ) -> Self {
        let tracks_apart = plan.tracks_apart();
        let cause =
            if tracks_apart { LossCause::SampleBufferFull } else { LossCause::SharedBufferFull };
        Self {
            tracking,
            tracks_apart,
            losses: Losses::new(metadata.clone(), cause, sampling::longest_record(plan)),
            programs: BpfPrograms::new(plan),
            framer: Framer::new(metadata),
            own: RecordBuffer::new(metadata),
            rounds: 0,
            first_stage: Box::new(first_stage),
        }
    }

    pub(super) fn signal(&mut self, signal: Signal) -> io::Result<()> {
        self.first_stage.signal(signal)
    }

    pub(super) fn pass_own(&mut self) -> io::Result<()> {
        let bytes = std::mem::take(&mut self.own.bytes);
        self.first_stage.records(Records { bytes: &bytes, framer: &self.framer })
    }

    /// Announces the eBPF programs that are loaded already.
    pub(super) fn list_programs(&mut self) -> io::Result<()> {
        self.programs.look();
        self.programs.write_found(None, &mut self.own)
    }

    /// The time of the newest record so far.
    pub(super) fn latest_time(&self) -> Option<u64> {
        self.losses.latest_time()
    }

    pub(super) fn collect_round(&mut self, sampling: &mut Sampling) -> io::Result<()> {
        // A program that is new now cannot have run before the records that are already written.
        let last_time = self.latest_time();
        self.programs.look();
        // Mappings come first, so that a file that is cut in this round has its samples' names.
        let mut has_news = self.pass_tracked()?;
        let mut pass = |bytes: &[u8]| {
            has_news |= !bytes.is_empty();
            self.first_stage.records(Records { bytes, framer: &self.framer })
        };
        sampling.drain(&mut self.losses, &mut pass)?;
        for piece in sampling.traces.drain(&sampling.counters, &mut pass)? {
            has_news = true;
            self.first_stage.trace(TracePart::Piece(&piece))?;
        }
        // And again, so that no sample is in an earlier round than its mapping.
        has_news |= self.pass_tracked()?;
        self.programs.write_found(last_time, &mut self.own)?;
        self.rounds += u64::from(has_news || !self.own.bytes.is_empty());
        self.pass_own()?;
        self.signal(Signal::EndOfRound)?;
        self.signal(Signal::Flush)
    }

    /// Says whether there were any.
    fn pass_tracked(&mut self) -> io::Result<bool> {
        let tracked = self.tracking.take();
        for record in self.tracking.framer.records(&tracked) {
            self.losses.note_time(record.time());
            if let Ok(Record::BpfEvent(event)) = record.parse() {
                self.programs.note_event(&event);
            }
        }
        if self.tracks_apart {
            self.first_stage.records(Records { bytes: &tracked, framer: &self.framer })?;
        }
        Ok(self.tracks_apart && !tracked.is_empty())
    }

    /// States each event's losses once more, in the form that perf adds up.
    pub(super) fn total_losses(&mut self, sampling: &Sampling, plan: &Plan) -> io::Result<()> {
        for (event, id, count) in sampling.lost_samples(plan) {
            let mut sample_id = SampleId::default();
            sample_id.id = Some(id);
            self.own.write_event_record(event, &Record::LostSamples(count), &sample_id)?;
        }
        Ok(())
    }

    /// Waits until the whole chain is done.
    pub(super) fn finish(mut self, closing: &mut Closing) -> io::Result<()> {
        self.pass_own()?;
        self.programs.write_metadata(&mut self.own)?;
        closing.last_records = self.own.bytes;
        self.first_stage.finish(closing)
    }
}
