//! The `tod` field.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use perfdata_format::ClockReference;

use crate::digits::Line;

/// Turns the times of a recording into this machine's local time.
pub(crate) struct WallClock {
    reference: ClockReference,
    zone: TimeZone,
    format: &'static str,
}

impl WallClock {
    pub(crate) fn new(reference: &ClockReference, nanoseconds: bool) -> Self {
        let format = if nanoseconds { "%F %T%.9f " } else { "%F %T%.6f " };
        Self { reference: reference.clone(), zone: TimeZone::system(), format }
    }

    pub(crate) fn write(&self, time: u64, line: &mut Vec<u8>) {
        let since_epoch =
            self.reference.wall_time.wrapping_add(time).wrapping_sub(self.reference.clock_time);
        match Timestamp::try_from(SystemTime::UNIX_EPOCH + Duration::from_nanos(since_epoch)) {
            Ok(time) => {
                line.format(format_args!("{}", self.zone.to_datetime(time).strftime(self.format)));
            }
            Err(_) => line.text(b"N/A "),
        }
    }
}
