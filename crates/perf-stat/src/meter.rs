//! Reads counters, and scales and adds up their growth.
//!
//! Where there are more events than the PMU has counters, the kernel takes turns among them. It
//! says for how long each was enabled and for how long it ran, and a count is scaled by that ratio.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use event_spec::Event;
use event_targets::{Count, Counting, Error};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use perf_events::Reading;
use perf_session::printable_text;

/// What gets a line of its own, besides each event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakdown {
    /// Nothing.
    #[default]
    None,
    /// Each CPU, where whole CPUs are counted.
    Cpu,
    /// Each thread that was attached to, with those that it starts.
    Thread,
}

/// Gives what was counted since it last did.
#[derive(Debug)]
pub struct Meter {
    breakdown: Breakdown,
    /// They are read at the start, as a thread may be gone by the end.
    places: BTreeMap<u32, Place>,
    previous: Vec<Vec<(u32, Reading)>>,
    previous_time: Duration,
    children_time: [Duration; 2],
}

/// What was counted in one run or interval.
#[derive(Clone, Debug)]
pub struct Counts {
    pub(crate) lines: Vec<Line>,
    pub(crate) elapsed: Duration,
    /// The workload's time in user space and in the kernel.
    pub(crate) cpu_time: Option<[Duration; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    All,
    Cpu(u32),
    Thread(String, u32),
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) place: Place,
    pub(crate) event: String,
    pub(crate) cgroup: Option<String>,
    /// A count with a unit has decimals.
    pub(crate) unit: String,
    pub(crate) is_supported: bool,
    pub(crate) sum: Sum,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sum {
    /// A float would lose the last digits of a large count.
    pub(crate) count: u128,
    pub(crate) scale: f64,
    pub(crate) enabled: u64,
    pub(crate) running: u64,
}

#[cfg(feature = "record")]
impl Meter {
    /// Make it before the counting starts.
    pub fn new(
        counting: &perf_record::Counting<'_>,
        breakdown: Breakdown,
    ) -> Result<Self, perf_record::Error> {
        Ok(Self::start(counting.inner(), breakdown)?)
    }

    /// Reads every counter.
    pub fn read(
        &mut self,
        counting: &perf_record::Counting<'_>,
    ) -> Result<Counts, perf_record::Error> {
        Ok(self.advance(counting.inner())?)
    }
}

impl Meter {
    pub(crate) fn start(counting: &Counting<'_>, breakdown: Breakdown) -> Result<Self, Error> {
        let counts = counting.read()?;
        let keys: BTreeSet<_> =
            counts.iter().flat_map(|count| &count.readings).map(|&(key, _)| key).collect();
        let places = keys.into_iter().filter_map(|key| match breakdown {
            Breakdown::None => None,
            Breakdown::Cpu => Some((key, Place::Cpu(key))),
            Breakdown::Thread => {
                let comm = std::fs::read(format!("/proc/{key}/comm")).unwrap_or_default();
                Some((key, Place::Thread(printable_text(comm.trim_ascii_end()), key)))
            }
        });
        Ok(Self {
            breakdown,
            places: places.collect(),
            previous: counts.into_iter().map(|count| count.readings).collect(),
            previous_time: Duration::ZERO,
            children_time: children_time(),
        })
    }

    pub(crate) fn advance(&mut self, counting: &Counting<'_>) -> Result<Counts, Error> {
        let (time, counts) = (counting.time_enabled(), counting.read()?);
        let lines =
            counts.iter().zip(&self.previous).flat_map(|(now, before)| self.lines(now, before));
        let lines = lines.collect();
        self.previous = counts.into_iter().map(|count| count.readings).collect();
        let elapsed = time.saturating_sub(std::mem::replace(&mut self.previous_time, time));
        Ok(Counts { lines, elapsed, cpu_time: None })
    }

    /// Adds the CPU time of the children that this process has waited for since it was made.
    pub fn add_workload_time(&self, counts: &mut Counts) {
        let now = children_time();
        counts.cpu_time =
            Some([0, 1].map(|kind| now[kind].saturating_sub(self.children_time[kind])));
    }

    fn lines(&self, count: &Count<'_>, before: &[(u32, Reading)]) -> Vec<Line> {
        let (scale, unit) = scale_of(count.event);
        let line = |place: Place, sum: Sum| Line {
            place,
            event: printable_text(count.event.name.as_bytes()),
            cgroup: count.cgroup.map(|name| printable_text(name.as_bytes())),
            unit: unit.clone(),
            is_supported: !count.readings.is_empty(),
            sum: Sum { scale, ..sum },
        };
        let mut sums = BTreeMap::<Option<u32>, Sum>::new();
        for (&(key, now), &(_, before)) in count.readings.iter().zip(before) {
            sums.entry(Some(key).filter(|_| self.breakdown != Breakdown::None))
                .or_default()
                .add(now, before);
        }
        if sums.is_empty() && !self.places.is_empty() {
            return self.places.values().map(|place| line(place.clone(), Sum::default())).collect();
        } else if sums.is_empty() {
            return vec![line(Place::All, Sum::default())];
        }
        let place = |key: Option<u32>| key.and_then(|key| self.places.get(&key).cloned());
        sums.into_iter().map(|(key, sum)| line(place(key).unwrap_or(Place::All), sum)).collect()
    }
}

impl Sum {
    fn add(&mut self, now: Reading, before: Reading) {
        let growth = |part: fn(&Reading) -> Option<u64>| {
            part(&now).unwrap_or(0).saturating_sub(part(&before).unwrap_or(0))
        };
        let (enabled, running) =
            (growth(|reading| reading.time_enabled), growth(|reading| reading.time_running));
        let count = u128::from(growth(|reading| Some(reading.value)));
        self.count +=
            (count * u128::from(enabled.max(running))).checked_div(running.into()).unwrap_or(0);
        self.enabled += enabled;
        self.running += running;
    }

    pub(crate) fn value(self) -> f64 {
        self.count as f64 * self.scale
    }
}

fn scale_of(event: &Event) -> (f64, String) {
    if event.attr.is_clock() {
        return (1e-6, "msec".to_owned());
    }
    event.scale.clone().unwrap_or((1.0, String::new()))
}

fn children_time() -> [Duration; 2] {
    let usage =
        getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| [usage.user_time(), usage.system_time()]);
    let duration =
        |time: nix::sys::time::TimeVal| Duration::from_micros(time.num_microseconds() as u64);
    usage.map(|times| times.map(duration)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_counters_growth_is_scaled_by_its_own_times() {
        let reading = |value, enabled, running| {
            let mut reading = Reading::default();
            (reading.value, reading.time_enabled, reading.time_running) =
                (value, Some(enabled), Some(running));
            reading
        };
        let mut sum = Sum::default();
        sum.add(reading(150, 500, 200), reading(100, 100, 100));
        sum.add(reading(7, 400, 400), reading(0, 0, 0));
        sum.add(reading(0, 400, 0), reading(0, 0, 0));
        assert_eq!(sum, Sum { count: 207, scale: 0.0, enabled: 1200, running: 500 });
    }
}
