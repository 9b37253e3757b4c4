//! Options that are written as text of their own.

use std::str::FromStr;

use nix::sys::time::TimeSpec;
use nix::time::ClockId;

use crate::{ByteSize, Error, InvalidOption};

/// A clock for timestamps. It parses from names such as `mono` and `CLOCK_BOOTTIME`, or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock(pub(crate) ClockId);

impl Clock {
    pub(crate) const MONOTONIC: Self = Self(ClockId::CLOCK_MONOTONIC);
    pub(crate) const REALTIME: Self = Self(ClockId::CLOCK_REALTIME);

    /// In nanoseconds. Only a clock that the kernel lacks has no time, and no event takes that.
    pub(crate) fn now(self) -> u64 {
        self.0.now().map_or(0, nanoseconds)
    }

    pub(crate) fn resolution(self) -> u64 {
        self.0.res().map_or(0, nanoseconds)
    }
}

fn nanoseconds(time: TimeSpec) -> u64 {
    time.tv_sec() as u64 * 1_000_000_000 + time.tv_nsec() as u64
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(match text.trim().to_ascii_lowercase().trim_start_matches("clock_") {
            "realtime" | "real" | "0" => ClockId::CLOCK_REALTIME,
            "monotonic" | "mono" | "1" => ClockId::CLOCK_MONOTONIC,
            "monotonic_raw" | "raw" | "4" => ClockId::CLOCK_MONOTONIC_RAW,
            "boottime" | "boot" | "7" => ClockId::CLOCK_BOOTTIME,
            "tai" | "11" => ClockId::CLOCK_TAI,
            _ => return Err(InvalidOption::MalformedClock.into()),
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
            return Err(InvalidOption::AuxBufferSize.into());
        }
        let size = match text.trim().parse() {
            Ok(pages @ 1..) => Some(Self::Pages(pages)),
            _ => text.parse().ok().map(|ByteSize(bytes)| Self::Bytes(bytes)),
        };
        Ok(size.ok_or(InvalidOption::MalformedBufferSize)?)
    }
}

/// When the events are enabled; by default, always. It parses from milliseconds after the start:
/// a delay (`500`), ranges (`10-20,30-40`), or `-1` for never.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule(pub(crate) event_targets::Schedule);

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(text.parse()?))
    }
}

/// Where commands come from. It parses from `fifo:COMMANDS[,ACKS]` or `fd:NUMBER[,NUMBER]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control(pub(crate) event_targets::Control);

impl FromStr for Control {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(text.parse()?))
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
                _ => return Err(InvalidOption::MalformedSynthesis.into()),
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
}
