//! What changed between two profiles, function by function.

use perf_session::{Event, Profile, Weight, printable_text};

use super::options::DiffOptions;
use super::sums::{RowKey, Sums, add};
use crate::model::{EVENT_COUNT, percent, sum_of_field};

/// A change of fewer standard errors is noise. Chance alone reaches this for one function in 370.
const LEAST_STANDARD_ERRORS: f64 = 3.0;
/// With fewer samples of a function, its standard error says nothing about chance.
const LEAST_SAMPLES: u64 = 5;
const BOUNDLESS: Weight = Weight { samples: 1 << 48, period: 1 << 62 };

/// The functions of two profiles, matched by [`stable_name`](perf_session::Function::stable_name).
#[derive(Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The position of the compared event in the earlier profile, and in the later one.
    pub events: (usize, usize),
    /// The greatest first.
    pub changes: Vec<Change>,
    pub(super) event_name: String,
    /// What the periods add up to.
    pub(super) sum_name: String,
    /// Whether they are a field's values at every hit, and so have no error of sampling.
    is_exact: bool,
    pub(super) totals: [Weight; 2],
    /// The most that each profile can lack.
    missing: [Weight; 2],
    pub(super) options: DiffOptions,
}

/// One function's change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// Its name, safe for a terminal.
    pub name: String,
    /// Its earlier share, in percent.
    pub baseline: f64,
    /// How far it rose, in percentage points.
    pub delta: f64,
    /// Whether sampling alone could explain that.
    pub is_noise: bool,
    pub(super) dso: String,
    pub(super) key: RowKey,
    pub(super) weights: [Weight; 2],
}

/// Whether a function rose by more than a limit, beyond noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// None did, whatever samples are missing.
    NoRise,
    /// One did, whatever samples are missing.
    Rise,
    /// It depends on the samples that the recordings lack.
    Unknown,
}

/// Why two profiles cannot be compared.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// One of them has no samples.
    #[error("one of the profiles has no samples")]
    Empty,
    /// The later one has no samples of this event.
    #[error(
        "the second recording has no samples of {0}, so their weights cannot be compared. Record \
         both with the same -e, or choose an event of both with --event"
    )]
    NoSuchEvent(String),
}

impl Diff {
    /// Compares the [main event](Profile::main_event) of `before` with the same one of `after`.
    pub fn new(
        before: &Profile,
        after: &Profile,
        options: &DiffOptions,
    ) -> Result<Self, DiffError> {
        let old = &before.recording.events[before.main_event().ok_or(DiffError::Empty)?];
        let sampled =
            || after.recording.events.iter().filter(|event| after.totals[event.index].samples > 0);
        // The same event has other modifiers for another user, and both clocks count nanoseconds.
        let stem = |event: &Event| {
            event.name.split_once(':').map_or(event.name.clone(), |(name, _)| name.into())
        };
        let is_alike = |new: &&Event| {
            let is_same = (old.attr.kind, old.attr.config) == (new.attr.kind, new.attr.config);
            is_same && stem(old) == stem(new) || old.counts_time() && new.counts_time()
        };
        let new = sampled().find(|new| new.name == old.name).or_else(|| sampled().find(is_alike));
        let new = new.ok_or_else(|| DiffError::NoSuchEvent(old.name.clone()))?;

        let mut sums = Sums::new();
        add(before, old.index, 0, options, &mut sums);
        add(after, new.index, 1, options, &mut sums);
        let totals = [total(before, old.index, options), total(after, new.index, options)];
        let is_exact = [old, new]
            .iter()
            .all(|event| event.weight_field().is_some() && event.takes_every_hit());
        let changes = sums.into_iter().map(|(key, (weights, dso))| {
            let (delta, error) = measure(weights, totals, options.absolute);
            let parts = [&key.comm, &key.dso, &key.symbol].map(String::as_str);
            Change {
                name: Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" "),
                baseline: percent(weights[0].period, totals[0].period),
                delta,
                is_noise: !is_exact && is_noise(delta, error),
                dso,
                key,
                weights,
            }
        });
        let mut changes: Vec<_> = changes.collect();
        changes.sort_by(|a, b| b.delta.abs().total_cmp(&a.delta.abs()));
        let event_name = printable_text(old.name.as_bytes());
        Ok(Self {
            events: (old.index, new.index),
            changes,
            event_name,
            sum_name: sum_of_field(std::slice::from_ref(old)).unwrap_or_else(|| EVENT_COUNT.into()),
            is_exact,
            totals,
            missing: [most_missing(before, old.index), most_missing(after, new.index)],
            options: options.clone(),
        })
    }

    /// Judges the changes against a limit in percentage points, allowing for the samples that were
    /// lost, throttled or cut off. Those could all have been in any one function.
    pub fn verdict(&self, limit: f64) -> Verdict {
        let known = || self.changes.iter().map(|change| change.weights);
        let rises = |(delta, error): (f64, f64)| {
            delta > limit && (self.is_exact || !is_noise(delta, error))
        };
        let unseen = [Weight::default(); 2];
        if known().any(|weights| self.extremes(weights).all(rises)) {
            Verdict::Rise
        } else if known().chain([unseen]).any(|weights| self.extremes(weights).any(rises)) {
            Verdict::Unknown
        } else {
            Verdict::NoRise
        }
    }

    /// A function's change and its error, for each extreme of what the two profiles lack.
    fn extremes(&self, weights: [Weight; 2]) -> impl Iterator<Item = (f64, f64)> {
        let [before, after] = [0, 1].map(|side| {
            let (own, total, missing) = (weights[side], self.totals[side], self.missing[side]);
            let with_missing = |weight| [weight, missing].into_iter().sum::<Weight>();
            // Nothing is missing after all, it is all elsewhere, or it is all in the function.
            [(own, total), (own, with_missing(total)), (with_missing(own), with_missing(total))]
        });
        before.into_iter().flat_map(move |(old, old_total)| {
            after.map(|(new, total)| measure([old, new], [old_total, total], self.options.absolute))
        })
    }
}

/// What shares are shares of.
fn total(profile: &Profile, event: usize, options: &DiffOptions) -> Weight {
    if !options.relative_shares {
        return profile.totals[event];
    }
    profile.entries.iter().filter(|entry| entry.event == event).map(|entry| entry.weight).sum()
}

/// An unknown amount is taken to be more than any profile holds.
fn most_missing(profile: &Profile, event: usize) -> Weight {
    let missing = profile.most_missing(event).filter(|missing| missing.samples < BOUNDLESS.samples);
    missing.unwrap_or(BOUNDLESS)
}

fn is_noise(delta: f64, error: f64) -> bool {
    delta.abs() <= LEAST_STANDARD_ERRORS * error
}

/// A change and its standard error, in percentage points.
fn measure(weights: [Weight; 2], totals: [Weight; 2], absolute: bool) -> (f64, f64) {
    let [before, after] = weights;
    if absolute {
        // A count of independent samples is uncertain by its square root.
        let share = |weight: Weight| percent(weight.period, totals[0].period);
        let variance = |weight: Weight| share(weight).powi(2) / weight.samples.max(1) as f64;
        return (share(after) - share(before), (variance(before) + variance(after)).sqrt());
    }
    let shares = [0, 1].map(|side| percent(weights[side].period, totals[side].period));
    if before.samples + after.samples < LEAST_SAMPLES {
        return (shares[1] - shares[0], f64::INFINITY);
    }
    let [old_count, count] = totals.map(|total| total.samples.max(1) as f64);
    let pooled = (shares[0] * old_count + shares[1] * count) / (old_count + count);
    let variance = pooled * (100.0 - pooled).max(0.0) * (1.0 / old_count + 1.0 / count);
    (shares[1] - shares[0], variance.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(counts: [u64; 2], totals: [u64; 2], absolute: bool) -> String {
        let weight = |samples| Weight { samples, period: samples * 1000 };
        let (delta, error) = measure(counts.map(weight), totals.map(weight), absolute);
        format!("{delta:+.1} ± {error:.2}")
    }

    #[test]
    fn the_error_is_that_of_two_proportions_or_two_counts() {
        assert_eq!(measured([45, 55], [100, 100], false), "+10.0 ± 7.07");
        assert_eq!(measured([4500, 5500], [10_000, 10_000], false), "+10.0 ± 0.71");
        assert_eq!(measured([100, 300], [100, 300], false), "+0.0 ± 0.00");
        assert_eq!(measured([100, 300], [100, 300], true), "+200.0 ± 20.00");
    }

    #[test]
    fn one_sample_is_noise_however_short_its_recording() {
        assert_eq!(measured([1, 0], [257, 2383], false), "-0.4 ± inf");
        assert_eq!(measured([5, 0], [257, 2383], false), "-1.9 ± 0.29");
    }
}
