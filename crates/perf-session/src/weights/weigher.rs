//! Reads each sample's weight, and keeps count of what makes the sums less than plain.

use perfdata_format::RawRecord;

use crate::{Event, Recording};

#[derive(Default)]
pub(crate) struct Weigher {
    /// By event.
    tallies: Vec<Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    samples: u64,
    negative: u64,
    /// Samples that are too short for the field, or were taken by the leader of the event's group.
    unreadable: u64,
    sum: u128,
}

impl Weigher {
    /// `None` if the samples weigh their periods.
    pub(crate) fn of(recording: &Recording) -> Option<Self> {
        let tallies = || vec![Tally::default(); recording.events.len()];
        recording.is_weighed_by_field().then(|| Self { tallies: tallies() })
    }

    /// The weight of `record` as a sample of `event`. `is_own` says that this is the event that
    /// took it, and `growth` how far the event's counter rose, if the record has that.
    #[inline(never)]
    pub(crate) fn weigh(
        &mut self,
        record: RawRecord<'_>,
        (event, is_own): (&Event, bool),
        growth: Option<u64>,
    ) -> u64 {
        let tally = &mut self.tallies[event.index];
        tally.samples += 1;
        let sample = record.parse_sample().unwrap_or_default();
        let raw = sample.raw.filter(|_| is_own);
        let Some(value) = raw.and_then(|raw| event.weight_field.as_ref()?.integer(raw)) else {
            tally.unreadable += 1;
            return 0;
        };
        // A probe's value is unsigned unless it is given a type, and no amount is this large.
        if value.cast_signed() < 0 {
            tally.negative += 1;
            return 0;
        }
        // Some tracepoints have an amount for their period, so that is not always a number of hits.
        let hits = if event.takes_every_hit() {
            1
        } else {
            growth.or(sample.period).unwrap_or(event.attr.sample_period)
        };
        tally.sum = tally.sum.saturating_add(u128::from(value) * u128::from(hits));
        value.saturating_mul(hits)
    }

    /// A line for each way in which the sums are not simply those of the field.
    pub(crate) fn notes(&self, recording: &Recording) -> Vec<String> {
        let mut notes = Vec::new();
        for (event, tally) in recording.events.iter().zip(&self.tallies) {
            let Tally { samples, negative, unreadable, sum } = *tally;
            let Some(field) = event.weight_field().filter(|_| samples > 0) else { continue };
            let name = &event.name;
            if negative > 0 {
                notes.push(format!(
                    "`{field}` is negative in {negative} of the {samples} samples of {name}, \
                     which weigh nothing"
                ));
            }
            if unreadable > 0 {
                notes.push(format!(
                    "`{field}` is missing from {unreadable} of the {samples} samples of {name}, \
                     which weigh nothing"
                ));
            }
            if sum == 0 {
                notes.push(format!("no sample of {name} has a `{field}` above 0"));
            } else if sum > u128::from(u64::MAX) {
                notes.push(format!(
                    "`{field}` of {name} adds up to more than 64 bits hold, so sums stop at {} \
                     and shares are wrong",
                    u64::MAX
                ));
            }
            if !event.takes_every_hit() {
                notes.push(format!(
                    "not every hit of {name} was recorded, so sums are estimates: each `{field}` \
                     counts as often as its sample's period"
                ));
            }
        }
        notes
    }
}
