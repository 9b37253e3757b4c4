//! What a profile lacks or may have wrong, which travels with it into pictures and comparisons.

use perfdata_format::AttrFlags;

use super::{Profile, Weight};
use crate::{Health, Summary};

/// The kernel lifts throttling at its next tick, and has at least 100 of those a second.
const LONGEST_PAUSE_NANOS: u64 = 10_000_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Flaws {
    health: Health,
    /// By event, the lost records that are known to have been other events'.
    pub(super) lost_by_others: Vec<u64>,
    /// The records that were damaged, or belong to no event.
    unreadable: u64,
    lacks_end: bool,
    weight_notes: Vec<String>,
    pub(super) idle_note: Option<String>,
}

impl Flaws {
    /// `targets` says under which event each one is summed.
    pub(super) fn of(summary: &Summary, targets: &[usize]) -> Self {
        let losses = || summary.events.iter().map(|event| event.lost_samples);
        let attributed = losses().fold(0, u64::saturating_add);
        let mut lost_by_others = vec![attributed; targets.len()];
        for (own, &target) in losses().zip(targets) {
            lost_by_others[target] = lost_by_others[target].saturating_sub(own);
        }
        Self {
            health: summary.health.clone(),
            lost_by_others,
            unreadable: summary.damaged_records().saturating_add(summary.unattributed_samples),
            lacks_end: !summary.is_whole(),
            weight_notes: summary.weight_notes.clone(),
            idle_note: None,
        }
    }
}

impl Profile {
    /// A line for each notable fault of the recording, to be shown with whatever is made of it.
    /// There are none when all is well, or for a snapshot of a [`LiveProfile`](super::LiveProfile).
    pub fn notes(&self) -> Vec<String> {
        let Flaws { health, unreadable, lacks_end, weight_notes, .. } = &self.flaws;
        let mut notes = weight_notes.clone();
        notes.extend(self.idle_note().map(str::to_owned));
        if *lacks_end {
            notes.push("the recording is unfinished or cut short, so it may lack samples".into());
        }
        if *unreadable > 0 {
            notes.push(format!("{unreadable} damaged records were passed over"));
        }
        let findings = health.findings().into_iter().filter(|finding| finding.is_notable);
        notes.extend(findings.map(|finding| finding.to_string()));
        notes
    }

    /// The one of the notes that says which idle threads were left out.
    #[doc(hidden)]
    pub fn idle_note(&self) -> Option<&str> {
        self.flaws.idle_note.as_deref()
    }

    /// The most that loss, damage and throttling can have taken from the event at this position,
    /// if a missing sample weighs as much as the average one. It is `None` where nothing bounds
    /// that, as in a recording that lacks its end.
    pub fn most_missing(&self, event: usize) -> Option<Weight> {
        let Flaws { health, lost_by_others, unreadable, lacks_end, .. } = &self.flaws;
        if *lacks_end {
            return None;
        }
        let total = self.totals[event];
        let period = total.period.div_ceil(total.samples.max(1)).max(1);
        let lost = health.lost.saturating_sub(lost_by_others.get(event).copied().unwrap_or(0));
        let throttled = match health.throttles {
            0 => 0,
            pauses => pauses.saturating_mul(self.samples_in_pause(event, period)?),
        };
        let samples = lost.saturating_add(*unreadable).saturating_add(throttled);
        Some(Weight { samples, period: samples.saturating_mul(period) })
    }

    /// How many samples one throttling can cost, if the event has a known rate.
    fn samples_in_pause(&self, event: usize, period: u64) -> Option<u64> {
        let event = &self.recording.events[event];
        let interval = if event.counts_time() {
            period
        } else if event.attr.flags.contains(AttrFlags::FREQ) {
            1_000_000_000 / event.attr.sample_period.max(1)
        } else {
            return None;
        };
        Some(LONGEST_PAUSE_NANOS.div_ceil(interval.max(1)))
    }
}
