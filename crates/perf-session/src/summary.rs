//! What a whole pass over a recording found.

use std::collections::BTreeMap;
use std::sync::Arc;

use perfdata_format::{BuildIdEntry, LossCause, RawRecord, RecordKind, RuntimeNote, Shortfall};

use crate::{BusyChildren, Criterion, Health, Recording};

/// Counts of everything that was read, whether or not it was selected.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// By the position of the event.
    pub events: Vec<EventSummary>,
    /// The filter that turned down the last of the samples, if there were some and none was selected.
    pub emptied_by: Option<Criterion>,
    /// Records that the kernel dropped because a buffer was full.
    pub lost_records: u64,
    /// How good the data is, as closely as [`Options::scrutiny`](crate::Options) asked.
    pub health: Health,
    /// The build IDs that came as records, and so are not in the header.
    pub build_ids: Vec<BuildIdEntry>,
    pub(crate) guest_samples: u64,
    /// The losses that the recorder stated at its end, having asked each event.
    closing_losses: u64,
    /// Samples that were passed over, as they name none of the events.
    pub unattributed_samples: u64,
    pub(crate) shortfall: Option<Shortfall>,
    /// How many records were damaged, and one of them.
    damage: Option<(u64, perfdata_format::Error)>,
    pub(crate) records: RecordCounts,
    /// Where samples are weighed by a field, how the sums differ from those of its values.
    pub(crate) weight_notes: Vec<String>,
}

/// How many records of each type a source had.
#[derive(Debug, Default)]
pub(crate) struct RecordCounts {
    sample_records: u64,
    /// Whether an event was described after the first sample, which no recorder does.
    has_late_event: bool,
    other_records: BTreeMap<RecordKind, u64>,
}

/// The counts of one event.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct EventSummary {
    /// Its samples.
    pub samples: u64,
    /// Those that the kernel or the hardware dropped.
    pub lost_samples: u64,
    /// Those that an eBPF filter turned down.
    pub filtered_samples: u64,
}

const WHOLE_EVENT_TYPE_SIZE: usize = 80;
/// Marks a `LOST_SAMPLES` record that counts what an eBPF filter turned down.
const MISC_LOST_SAMPLES_BPF: u16 = 1 << 15;

impl Summary {
    /// How many records of each type there were, in order of type. Added sources are left out.
    pub fn record_counts(&self) -> BTreeMap<RecordKind, u64> {
        let samples = (self.records.sample_records > 0)
            .then_some((RecordKind::SAMPLE, self.records.sample_records));
        self.records.other_records.clone().into_iter().chain(samples).collect()
    }

    /// Whether the recording was finished, and is all there.
    pub fn is_whole(&self) -> bool {
        self.shortfall.is_none() && !self.health.stored.as_ref().is_some_and(|it| it.is_incomplete)
    }

    /// How many records could not be understood, and were passed over.
    pub fn damaged_records(&self) -> u64 {
        self.damage.as_ref().map_or(0, |damage| damage.0)
    }

    /// Completes an account of stacks and frames with what the records themselves say.
    pub(crate) fn settle_health(&mut self, examined: Health, recording: &Recording) {
        let sum = |count: fn(&EventSummary) -> u64| {
            self.events.iter().map(count).fold(0, u64::saturating_add)
        };
        let samples = sum(|event| event.samples);
        // The kernel tells of a loss only with the buffer's next record, and there may be none.
        // Then nothing says when the buffer was full.
        let has_undated_loss = self.closing_losses > self.lost_records;
        self.health = Health {
            samples,
            // A recorder ends by stating again, for each event, the losses that its buffers told of.
            lost: self.lost_records.max(sum(|event| event.lost_samples)),
            lost_to_backlog: self.health.lost_to_backlog,
            lost_tracking: self.health.lost_tracking,
            doubtful_samples: if has_undated_loss { samples } else { self.health.doubtful_samples },
            busy_children: BusyChildren::stored_in(&recording.metadata.features),
            runtime_notes: RuntimeNote::stored_in(&recording.metadata.features),
            throttles: self.records.other_records.get(&RecordKind::THROTTLE).copied().unwrap_or(0),
            short_threads: self.health.short_threads,
            ..examined
        };
        if let Some(stored) = &recording.stored {
            (self.health.lost, self.health.throttles) = (stored.lost, stored.throttles);
            self.health.stored = Some(Arc::clone(stored));
        }
    }

    pub(crate) fn new(event_count: usize) -> Self {
        Self {
            events: vec![EventSummary::default(); event_count],
            emptied_by: None,
            lost_records: 0,
            health: Health::default(),
            build_ids: Vec::new(),
            guest_samples: 0,
            closing_losses: 0,
            unattributed_samples: 0,
            shortfall: None,
            damage: None,
            records: RecordCounts::default(),
            weight_notes: Vec::new(),
        }
    }

    pub(crate) fn note_loss(&mut self, cause: LossCause, count: u64) {
        self.health.count_loss(cause, count);
        self.lost_records = self.health.lost;
    }

    pub(crate) fn note_lost_samples(&mut self, event: usize, record: RawRecord<'_>, count: u64) {
        let event = &mut self.events[event];
        let is_filtered = record.misc() & MISC_LOST_SAMPLES_BPF != 0;
        // The kernel's own, for samples that the hardware dropped, have a time.
        if !is_filtered && record.time().unwrap_or(0) == 0 {
            self.closing_losses = self.closing_losses.saturating_add(count);
        }
        let total = if is_filtered { &mut event.filtered_samples } else { &mut event.lost_samples };
        *total = total.saturating_add(count);
    }

    pub(crate) fn note_damage(&mut self, error: perfdata_format::Error) {
        self.damage.get_or_insert((0, error)).0 += 1;
    }

    pub(crate) fn warn_of_damage(&self) {
        if let Some((count, example)) = &self.damage {
            log::warn!("{count} damaged records were passed over. For one, {example}");
        }
    }

    /// Warns of whatever makes the output less than the whole recording.
    pub(crate) fn warn(&self) {
        self.weight_notes.iter().for_each(|note| log::warn!("{note}"));
        self.warn_of_damage();
        if self.unattributed_samples > 0 {
            log::warn!(
                "{} samples belong to none of the recorded events, and were passed over",
                self.unattributed_samples
            );
        }
        if self.records.has_late_event {
            log::warn!(
                "an event is described among the samples, as when another recording is joined to one \
                 that was cut short, so later samples may be shown under the wrong event"
            );
        }
        if self.guest_samples > 0 {
            log::warn!(
                "{} samples of code in virtual machines were passed over; record inside the guest for those",
                self.guest_samples
            );
        }
    }
}

impl RecordCounts {
    #[inline]
    pub(crate) fn add(&mut self, record: RawRecord<'_>) {
        match record.kind() {
            RecordKind::SAMPLE => self.sample_records += 1,
            // perf 3 cut these after the name, and later versions do not count them as records.
            RecordKind::HEADER_EVENT_TYPE if record.bytes().len() < WHOLE_EVENT_TYPE_SIZE => {}
            kind => {
                self.has_late_event |= kind == RecordKind::HEADER_ATTR && self.sample_records > 0;
                *self.other_records.entry(kind).or_default() += 1;
            }
        }
    }
}

/// Warns of a shortfall, which is known at the start for most files, and otherwise at the end.
pub(crate) fn warn_of_shortfall(shortfall: Option<Shortfall>) {
    match shortfall {
        Some(Shortfall::Unfinished) => log::warn!(
            "the recording is unfinished: its recorder was killed, ran out of space or is still running. Every whole sample is read; `perf-cli repair` makes a complete copy"
        ),
        Some(_) => log::warn!(
            "the recording is cut short. Every whole sample is read; if it was copied, copy it again for the rest. `perf-cli repair` makes a complete file of what is there"
        ),
        None => {}
    }
}
