//! Durations: many in bounded memory, and one as text.

use std::collections::BTreeMap;

/// A bucket holds the durations that share their highest bits, of which this many are kept.
const KEPT_BITS: u32 = 8;

/// Nanoseconds, each kept to within half a percent.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    /// By the middle of each bucket.
    counts: BTreeMap<u64, u64>,
    extremes: Option<(u64, u64)>,
}

impl Histogram {
    /// Counts one duration.
    pub fn add(&mut self, duration: u64) {
        self.add_alike(1, duration, (duration, duration));
    }

    /// Counts some durations of which only the mean, the least and the greatest are known.
    pub fn add_alike(&mut self, count: u64, mean: u64, extremes: (u64, u64)) {
        let dropped = (u64::BITS - mean.leading_zeros()).saturating_sub(KEPT_BITS);
        *self.counts.entry(mean >> dropped << dropped | 1 << dropped >> 1).or_default() += count;
        self.widen(extremes);
    }

    /// Counts all of another's.
    pub fn merge(&mut self, other: &Self) {
        other
            .counts
            .iter()
            .for_each(|(&bucket, count)| *self.counts.entry(bucket).or_default() += count);
        other.extremes.into_iter().for_each(|extremes| self.widen(extremes));
    }

    /// How many it holds.
    pub fn count(&self) -> u64 {
        self.counts.values().sum()
    }

    /// The least duration that so many percent of the calls do not exceed. The ends are exact.
    pub fn percentile(&self, percent: u64) -> Option<u64> {
        let ((least, greatest), count) = (self.extremes?, self.count());
        let (rank, mut seen) = ((count * percent).div_ceil(100), 0);
        let mut buckets = self.counts.iter();
        let (&middle, _) = buckets.find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(match rank {
            0 | 1 => least,
            _ if rank == count => greatest,
            _ => middle.clamp(least, greatest),
        })
    }

    /// Each power of two from the least duration to the greatest, with the count up to the next.
    pub fn by_power_of_two(&self) -> Vec<(u64, u64)> {
        let Some((least, greatest)) = self.extremes else { return Vec::new() };
        let power = |duration: u64| duration.max(1).ilog2();
        let count = |wanted| {
            self.counts
                .iter()
                .filter(|&(&start, _)| power(start) == wanted)
                .map(|(_, count)| count)
                .sum()
        };
        (power(least)..=power(greatest)).map(|power| (1 << power, count(power))).collect()
    }

    fn widen(&mut self, (least, greatest): (u64, u64)) {
        let known = self.extremes.unwrap_or((least, greatest));
        self.extremes = Some((known.0.min(least), known.1.max(greatest)));
    }
}

/// A duration in the unit that suits it, as in `1.25 ms`.
pub fn duration_text(nanoseconds: u64) -> String {
    match nanoseconds {
        ..1_000 => format!("{nanoseconds} ns"),
        1_000..1_000_000 => format!("{:.2} us", nanoseconds as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.2} ms", nanoseconds as f64 / 1e6),
        _ => format!("{:.2} s", nanoseconds as f64 / 1e9),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn percentiles_are_within_half_a_percent_at_every_size() {
        let durations: Vec<u64> = (0..3000).map(|step| 1.01f64.powi(step) as u64).collect();
        let mut histogram = super::Histogram::default();
        durations.iter().for_each(|&duration| histogram.add(duration));
        for percent in 1..=100 {
            let (exact, ours) =
                (durations[percent * 30 - 1], histogram.percentile(percent as u64).unwrap());
            assert!(ours.abs_diff(exact) * 200 <= exact, "p{percent} is {exact}, not {ours}");
        }
        assert_eq!(histogram.percentile(0), Some(1));
        assert_eq!(histogram.by_power_of_two().iter().map(|(_, count)| count).sum::<u64>(), 3000);
    }
}
