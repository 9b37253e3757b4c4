//! The cycles that the runs of one block took.

use std::collections::BTreeMap;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const HISTOGRAM_WIDTH: usize = 8;

/// How many runs took each number of cycles.
#[derive(Debug, Default)]
pub(super) struct Cycles(BTreeMap<u16, u64>);

impl Cycles {
    pub(super) fn add(&mut self, cycles: u16) {
        *self.0.entry(cycles).or_default() += 1;
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (cycles, runs) in other.0 {
            *self.0.entry(cycles).or_default() += runs;
        }
    }

    pub(super) fn mean(&self) -> f64 {
        self.average_of(|cycles| cycles)
    }

    /// The square of the mean's standard error.
    pub(super) fn variance_of_mean(&self) -> f64 {
        let mean = self.mean();
        self.average_of(|cycles| (cycles - mean).powi(2)) / (self.runs() - 1.0).max(1.0)
    }

    /// A bar for each of eight equal ranges, from the fewest cycles to the most.
    pub(super) fn histogram(&self) -> String {
        let fewest = self.0.keys().next().copied().unwrap_or(0);
        let most = self.0.keys().next_back().copied().unwrap_or(0);
        let mut counts = [0; HISTOGRAM_WIDTH];
        for (cycles, runs) in &self.0 {
            let span = usize::from(most - fewest) + 1;
            counts[usize::from(cycles - fewest) * HISTOGRAM_WIDTH / span] += runs;
        }
        let highest = counts.into_iter().fold(1, u64::max);
        let bar = |count: u64| BARS[(count * (BARS.len() as u64 - 1)).div_ceil(highest) as usize];
        counts.into_iter().map(bar).collect()
    }

    fn runs(&self) -> f64 {
        self.0.values().sum::<u64>() as f64
    }

    fn average_of(&self, value: impl Fn(f64) -> f64) -> f64 {
        let terms = self.0.iter().map(|(&cycles, &runs)| value(cycles.into()) * runs as f64);
        terms.sum::<f64>() / self.runs()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_have_a_mean_an_error_and_a_shape() {
        let mut cycles = super::Cycles::default();
        [10, 10, 10, 18].into_iter().for_each(|run| cycles.add(run));
        assert_eq!((cycles.mean(), cycles.variance_of_mean()), (12.0, 4.0));
        assert_eq!(cycles.histogram(), "█▁▁▁▁▁▁▄");
    }
}
