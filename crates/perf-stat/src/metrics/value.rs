//! Works out a metric from the lines of one place.

use std::collections::BTreeMap;
use std::time::Duration;

use super::PlannedMetric;
use crate::tally::Line;

/// The counts that formulas draw on.
pub(crate) struct Values<'a> {
    /// With their positions in the output, by their events' origins.
    lines: BTreeMap<usize, Vec<(usize, &'a Line)>>,
    elapsed: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct Value<'m> {
    pub(crate) metric: &'m PlannedMetric,
    /// In its unit; or why there is none.
    pub(crate) figure: Result<f64, String>,
    /// Whether it is past its threshold, if that is known.
    pub(crate) is_notable: Option<bool>,
    /// The least share of the time for which one of its counts ran, in percent.
    pub(crate) coverage: f64,
    /// The position of the line to show it on.
    pub(crate) line: usize,
}

impl<'a> Values<'a> {
    pub(crate) fn new(lines: impl Iterator<Item = (usize, &'a Line)>, elapsed: Duration) -> Self {
        let mut by_origin = BTreeMap::<_, Vec<_>>::new();
        for (position, line) in lines {
            by_origin.entry(line.event.origin).or_default().push((position, line));
        }
        Self { lines: by_origin, elapsed }
    }

    /// There is none where the metric's first event is not counted, as on another kind of core.
    pub(crate) fn of<'m>(&self, metric: &'m PlannedMetric) -> Option<Value<'m>> {
        let mut names = metric.formula.names();
        let counted = names.iter().find(|name| **name != DURATION).or(names.first()).unwrap_or(&"");
        let &(line, _) = self.lines_of(metric, counted).next()?;
        names.retain(|name| *name != DURATION);
        let lines = names.iter().flat_map(|name| self.lines_of(metric, name));
        let coverage = lines.map(|(_, line)| line.coverage()).fold(100.0, f64::min);

        let value_of = |name: &str| self.count(metric, name).ok();
        let figure = metric.formula.evaluate(&value_of).map(|value| value * metric.scale);
        let figure = figure.ok_or_else(|| {
            let missing = names.iter().find_map(|name| self.count(metric, name).err());
            missing.unwrap_or_else(|| "its formula divides by zero".to_owned())
        });
        let threshold = metric.threshold.as_ref().filter(|_| figure.is_ok());
        let is_notable =
            threshold.and_then(|test| test.evaluate(&value_of)).map(|truth| truth != 0.0);
        Some(Value { metric, figure, is_notable, coverage, line })
    }

    /// As perf's formulas have them: times in seconds, but the clocks in nanoseconds.
    fn count(&self, metric: &PlannedMetric, name: &str) -> Result<f64, String> {
        if name == DURATION {
            return Ok(self.elapsed.as_secs_f64());
        }
        let lines: Vec<&Line> = self.lines_of(metric, name).map(|&(_, line)| line).collect();
        if lines.iter().all(|line| line.counters == 0) && !lines.is_empty() {
            return Err(format!("{} is not supported", lines[0].name));
        } else if lines.iter().all(|line| line.sum.running == 0) {
            return Err(format!("{name} was not counted"));
        }
        let value = |line: &&Line| match line.event.time {
            Some(_) => line.sum.count as f64 / 1e9,
            None if line.event.attr.is_clock() => line.sum.count as f64,
            None => line.value(),
        };
        Ok(lines.iter().map(value).sum())
    }

    fn lines_of(
        &self,
        metric: &PlannedMetric,
        name: &str,
    ) -> impl Iterator<Item = &(usize, &'a Line)> {
        let source = metric.sources.get(name);
        let lines = source.and_then(|source| self.lines.get(&source.origin)).into_iter().flatten();
        let pmu = source.and_then(|source| source.pmu.clone());
        lines.filter(move |(_, line)| pmu.is_none() || line.event.pmu == pmu)
    }
}

/// It is the same in every place, though only one has a line for it.
const DURATION: &str = "duration_time";
