//! One line's numbers: the mean over runs, its spread, and what is derived from it.

use crate::defaults::{self, Divisor};
use crate::meter::{Counts, Line, Sum};

pub(super) struct Figure<'c> {
    pub(super) line: &'c Line,
    /// The mean of the runs.
    pub(super) sum: Sum,
    /// The standard error of the mean, in percent, if there were several runs.
    pub(super) spread: Option<f64>,
    /// Its value is not a number if a count that it needs is missing.
    pub(super) metric: Option<(f64, &'static str)>,
}

impl<'c> Figure<'c> {
    pub(super) fn all(runs: &'c [Counts], is_default_set: bool) -> Vec<Self> {
        let lines = runs.first().map_or([].as_slice(), |run| &run.lines);
        let mut figures: Vec<_> =
            (0..lines.len()).map(|position| Self::of(runs, position)).collect();
        if is_default_set {
            figures.retain(|figure| {
                figure.line.is_supported || !defaults::is_optional(figure.generic_name())
            });
            let (elapsed, _) =
                mean_and_error(runs.iter().map(|run| run.elapsed.as_secs_f64() * 1e3));
            let metrics: Vec<_> =
                figures.iter().map(|figure| figure.derive(&figures, elapsed)).collect();
            figures.iter_mut().zip(metrics).for_each(|(figure, metric)| figure.metric = metric);
        }
        figures
    }

    /// What stands in place of the count, if there is none.
    pub(super) fn absence(&self) -> Option<&'static str> {
        if !self.line.is_supported {
            return Some("<not supported>");
        }
        (self.sum.running == 0).then_some("<not counted>")
    }

    /// For what part of the time it had a counter, in percent.
    pub(super) fn coverage(&self) -> f64 {
        let Sum { enabled, running, .. } = self.sum;
        if running >= enabled { 100.0 } else { 100.0 * running as f64 / enabled as f64 }
    }

    fn of(runs: &'c [Counts], position: usize) -> Self {
        let line = &runs[0].lines[position];
        let same =
            |run: &'c Counts| run.lines.get(position).filter(|other| other.place == line.place);
        let sums: Vec<_> = runs.iter().filter_map(same).map(|line| line.sum).collect();
        let count = sums.len() as u128;
        let mean =
            |part: fn(&Sum) -> u128| (sums.iter().map(part).sum::<u128>() + count / 2) / count;
        let sum = Sum {
            count: mean(|sum| sum.count),
            scale: line.sum.scale,
            enabled: mean(|sum| sum.enabled.into()) as u64,
            running: mean(|sum| sum.running.into()) as u64,
        };
        let (value, error) = mean_and_error(sums.iter().map(|sum| sum.count as f64));
        let spread = (runs.len() > 1).then(|| 100.0 * error / value.max(f64::MIN_POSITIVE));
        Self { line, sum, spread, metric: None }
    }

    fn derive(&self, all: &[Self], elapsed: f64) -> Option<(f64, &'static str)> {
        let metric = defaults::metric_of(self.generic_name())?;
        let value = |figure: &Self| figure.absence().is_none().then(|| figure.sum.value());
        let beside = |other: &&Self| {
            (&other.line.place, &other.line.cgroup) == (&self.line.place, &self.line.cgroup)
        };
        let mut others = all.iter().filter(beside);
        let divisor = match metric.divisor {
            Divisor::Elapsed => Some(elapsed),
            Divisor::Clock => others.find(|other| other.line.unit == "msec").and_then(value),
            Divisor::Event(name) => others
                .find(|other| other.generic_name() == name && other.pmu() == self.pmu())
                .and_then(value),
        };
        let quotient =
            value(self).zip(divisor.filter(|&divisor| divisor > 0.0)).map(|(a, b)| a / b);
        Some((quotient.map_or(f64::NAN, |quotient| quotient * metric.factor), metric.unit))
    }

    /// `instructions`, for `instructions:u` or a hybrid machine's `cpu_core/instructions/`.
    fn generic_name(&self) -> &'c str {
        let name = self.line.event.split('/').nth(1).unwrap_or(&self.line.event);
        name.split(':').next().unwrap_or(name)
    }

    fn pmu(&self) -> Option<&str> {
        Some(self.line.event.split_once('/')?.0)
    }
}

/// The mean, and its standard error.
pub(super) fn mean_and_error(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count().max(1) as f64;
    let mean = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0).max(1.0) / count).sqrt())
}
