//! Whose events to open, and when they are on.

use std::str::FromStr;
use std::time::Duration;

use perf_events::CpuList;
use perfdata_format::AttrFlags;

use crate::{Control, InvalidOption};

/// Whose events to open. With any target, a workload's end also ends the measurement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The workload, from its `exec` on.
    #[default]
    Workload,
    /// All threads of running processes.
    Processes(Vec<u32>),
    /// Single running threads.
    Threads(Vec<u32>),
    /// Everything that runs.
    System,
}

/// The default follows a workload and its children, on every CPU and at all times.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whose events to open.
    pub target: Target,
    /// Only on these CPUs.
    pub cpus: Option<CpuList>,
    /// Whether to follow new threads and children.
    pub inherit: Option<bool>,
    /// Settings for every event, such as `EXCLUDE_KERNEL`.
    pub event_flags: AttrFlags,
    /// Passes over those of the target's processes that have ended, as long as one is left.
    #[doc(hidden)]
    pub skips_ended_targets: bool,
    /// Loads an eBPF object even if its `buildid` section names another kernel.
    pub ignore_bpf_build_id: bool,
    /// When the events are on.
    pub schedule: Schedule,
    /// Where another program says when they are.
    pub control: Option<Control>,
}

/// When the events are on; by default, always. It parses from milliseconds after the start: a delay
/// (`500`), ranges (`10-20,30-40`), or `-1` for never.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule {
    /// Whether they are off at first.
    pub starts_disabled: bool,
    /// The moments at which the state flips, in order.
    pub switches: Vec<Duration>,
}

impl FromStr for Schedule {
    type Err = InvalidOption;

    fn from_str(text: &str) -> Result<Self, InvalidOption> {
        let moment =
            |text: &str| Some(Duration::from_millis(text.trim().parse::<u32>().ok()?.into()));
        let range = |text: &str| {
            let (start, end) = text.split_once('-')?;
            Some([moment(start)?, moment(end)?])
        };
        let switches = match moment(text) {
            Some(Duration::ZERO) => return Ok(Self::default()),
            Some(delay) => Some(vec![delay]),
            None if text.trim() == "-1" => Some(Vec::new()),
            None => {
                text.split(',').map(range).collect::<Option<Vec<_>>>().map(|ranges| ranges.concat())
            }
        };
        match switches.filter(|switches| switches.is_sorted_by(|a, b| a < b)) {
            Some(switches) => Ok(Self { starts_disabled: true, switches }),
            None => Err(InvalidOption::MalformedSchedule),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_is_a_rising_list_of_switches() {
        let switches = |text: &str| {
            let schedule = text.parse::<Schedule>().ok()?;
            Some((
                schedule.starts_disabled,
                schedule.switches.iter().map(Duration::as_millis).collect(),
            ))
        };
        assert_eq!(switches("0"), Some((false, vec![])));
        assert_eq!(switches("-1"), Some((true, vec![])));
        assert_eq!(switches("5"), Some((true, vec![5])));
        assert_eq!(switches("0-20, 30-40"), Some((true, vec![0, 20, 30, 40])));
        for text in ["20-10", "10-30,20-40", "-2", "1,2", ""] {
            assert_eq!(switches(text), None, "{text}");
        }
    }
}
