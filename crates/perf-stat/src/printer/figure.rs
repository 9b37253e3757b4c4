//! The numbers to show: each line's mean over the runs, its spread, and the metrics beside it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Metrics;
use crate::defaults;
use crate::metrics::{Value, Values};
use crate::tally::{Counts, Line, Sum};

pub(super) struct Figure<'m> {
    /// With the mean of the runs.
    pub(super) line: Line,
    /// The standard error of that mean, in percent, if there were several runs.
    pub(super) spread: Option<f64>,
    pub(super) metrics: Vec<Value<'m>>,
}

impl<'m> Figure<'m> {
    pub(super) fn all(runs: &[Counts], metrics: &'m Metrics, is_default_set: bool) -> Vec<Self> {
        let count = runs.first().map_or(0, |run| run.lines.len());
        let mut figures: Vec<_> = (0..count).map(|position| Self::of(runs, position)).collect();
        if is_default_set {
            figures.retain(|Self { line, .. }| {
                line.counters > 0 || !defaults::is_optional(line.event.generic_name())
            });
        }
        let mut by_place = BTreeMap::<_, Vec<_>>::new();
        for (position, Self { line, .. }) in figures.iter().enumerate() {
            by_place.entry((&line.place, &line.event.cgroup)).or_default().push((position, line));
        }
        let mut found = Vec::new();
        for lines in by_place.into_values() {
            let values = Values::new(lines.into_iter(), mean_elapsed(runs));
            found.extend(metrics.planned.iter().filter_map(|metric| values.of(metric)));
        }
        for value in found {
            figures[value.line].metrics.push(value);
        }
        figures
    }

    fn of(runs: &[Counts], position: usize) -> Self {
        let mut line = runs[0].lines[position].clone();
        let same = |run: &Counts| {
            run.lines.get(position).filter(|other| other.place == line.place).map(|other| other.sum)
        };
        let sums: Vec<_> = runs.iter().filter_map(same).collect();
        let count = sums.len() as u128;
        let mean =
            |part: fn(&Sum) -> u128| (sums.iter().map(part).sum::<u128>() + count / 2) / count;
        line.sum = Sum {
            count: mean(|sum| sum.count),
            enabled: mean(|sum| sum.enabled.into()) as u64,
            running: mean(|sum| sum.running.into()) as u64,
        };
        let (value, error) = mean_and_error(sums.iter().map(|sum| sum.count as f64));
        let spread = (runs.len() > 1).then(|| 100.0 * error / value.max(f64::MIN_POSITIVE));
        Self { line, spread, metrics: Vec::new() }
    }
}

impl Line {
    /// What stands in place of the count, if there is none.
    pub(crate) fn absence(&self) -> Option<&'static str> {
        if self.counters == 0 {
            return Some("<not supported>");
        }
        (self.sum.running == 0).then_some("<not counted>")
    }

    /// For what part of the time it had a counter, in percent.
    pub(crate) fn coverage(&self) -> f64 {
        let Sum { enabled, running, .. } = self.sum;
        if running >= enabled { 100.0 } else { 100.0 * running as f64 / enabled as f64 }
    }

    /// In its unit.
    pub(crate) fn value(&self) -> f64 {
        self.sum.count as f64 * self.event.scale
    }
}

pub(super) fn mean_elapsed(runs: &[Counts]) -> Duration {
    runs.iter().map(|run| run.elapsed).sum::<Duration>() / runs.len().max(1) as u32
}

/// The mean, and its standard error.
pub(super) fn mean_and_error(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count().max(1) as f64;
    let mean = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0).max(1.0) / count).sqrt())
}
