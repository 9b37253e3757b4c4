//! Options that are written as text of their own.

use std::str::FromStr;
use std::time::Duration;

use rustix::time::ClockId;

use crate::{ByteSize, Error};

/// A clock for timestamps. It parses from names such as `mono` and `CLOCK_BOOTTIME`, or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock(pub(crate) ClockId);

impl Clock {
    pub(crate) const MONOTONIC: Self = Self(ClockId::Monotonic);
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(match text.trim().to_ascii_lowercase().trim_start_matches("clock_") {
            "realtime" | "real" | "0" => ClockId::Realtime,
            "monotonic" | "mono" | "1" => ClockId::Monotonic,
            "monotonic_raw" | "raw" | "4" => ClockId::MonotonicRaw,
            "boottime" | "boot" | "7" => ClockId::Boottime,
            "tai" | "11" => ClockId::Tai,
            _ => {
                let known = "the clocks are monotonic, monotonic_raw, realtime, boottime and tai";
                return Err(Error::options(known));
            }
        }))
    }
}

/// The size of a ring buffer, which is rounded up to a power of two. It parses from a number of
/// pages, or of bytes with `B`, `K`, `M` or `G` after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BufferSize {
    /// So many pages.
    Pages(u64),
    /// So many bytes.
    Bytes(u64),
}

impl FromStr for BufferSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains(',') {
            return Err(Error::options("AUX tracing is not supported; give only one size"));
        }
        let size = match text.trim().parse() {
            Ok(pages @ 1..) => Some(Self::Pages(pages)),
            _ => text.parse().ok().map(|ByteSize(bytes)| Self::Bytes(bytes)),
        };
        size.ok_or_else(|| Error::options("give a number of pages, or a size such as 512K or 16M"))
    }
}

/// When the events are enabled; by default, always. It parses from milliseconds after the start:
/// a delay (`500`), ranges (`10-20,30-40`), or `-1` for never.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub(crate) starts_disabled: bool,
    /// The moments at which the state flips.
    pub(crate) switches: Vec<Duration>,
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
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
            None => text.split(',').map(range).collect::<Option<Vec<_>>>().map(|it| it.concat()),
        };
        match switches.filter(|switches| switches.is_sorted_by(|a, b| a < b)) {
            Some(switches) => Ok(Self { starts_disabled: true, switches }),
            None => Err(Error::options("give milliseconds, or rising ranges such as 10-20,30-40")),
        }
    }
}

/// What is read from /proc and written at the start; by default, everything. It parses from `all`,
/// `no`, or a list of `task`, `mmap` and `cgroup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Synthesis {
    pub(crate) tasks: bool,
    pub(crate) mappings: bool,
    pub(crate) cgroups: bool,
}

impl Default for Synthesis {
    fn default() -> Self {
        Self { tasks: true, mappings: true, cgroups: true }
    }
}

impl FromStr for Synthesis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut chosen = Self { tasks: false, mappings: false, cgroups: false };
        for word in text.to_ascii_lowercase().split(',') {
            match word.trim() {
                "no" => {}
                "all" => chosen = Self::default(),
                "task" => chosen.tasks = true,
                "mmap" => (chosen.tasks, chosen.mappings) = (true, true),
                "cgroup" => chosen.cgroups = true,
                _ => return Err(Error::options("give all, no, or some of task, mmap and cgroup")),
            }
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_pages_unless_they_have_a_unit() {
        assert_eq!("8".parse::<BufferSize>().unwrap(), BufferSize::Pages(8));
        assert_eq!(" 16 m".parse::<BufferSize>().unwrap(), BufferSize::Bytes(16 << 20));
        for text in ["0", "", "M", "1X", "8,8", "-1"] {
            assert!(text.parse::<BufferSize>().is_err(), "{text}");
        }
    }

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
