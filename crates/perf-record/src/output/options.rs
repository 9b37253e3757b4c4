//! How much is written, and into how many files.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use crate::{Error, InvalidOption};

/// How a recording is written. The default is all of it, into one file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OutputOptions {
    /// When to complete the file, add the time to its name, and begin the next. Each file of such a
    /// series can be read alone.
    pub switching: Option<Switching>,
    /// Removes the oldest file of the series when there are more than this.
    pub max_files: Option<NonZeroUsize>,
    /// Keeps only the latest records, as many as fill the buffers, and in memory. They are written
    /// at each switch and at the end.
    pub overwrite: bool,
    /// Adds the time to the file's name even without switching.
    pub timestamp_name: bool,
    /// Ends the recording once this much has been written.
    pub max_size: Option<ByteSize>,
    /// Writes on another thread, with up to this many blocks for each CPU on their way there.
    pub queued_writes: usize,
}

/// When to go on to the next file, besides when asked to. It parses from `signal`, a
/// [`ByteSize`], a time such as `30s`, `5m`, `1h` or `7d`, or several of those with commas between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Switching {
    /// Only when [asked to](crate::Recorder::switch_when_readable).
    OnRequest,
    /// When the file has reached this size.
    Size(ByteSize),
    /// After this long.
    Interval(Duration),
    /// At whichever comes first.
    SizeOrInterval(ByteSize, Duration),
}

/// A number of bytes. It parses from a number with `B`, `K`, `M` or `G` after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl OutputOptions {
    /// Whether the recording can be asked to go on to another file.
    pub fn can_switch(&self) -> bool {
        self.switching.is_some() || self.overwrite
    }

    /// Whether the time is added to the name of the file that the recording ends in.
    pub fn stamps_last_file(&self) -> bool {
        self.switching.is_some() || self.timestamp_name
    }

    pub(crate) fn is_series(&self) -> bool {
        self.can_switch() || self.timestamp_name
    }

    pub(crate) fn check(&self) -> Result<(), InvalidOption> {
        match self.switching {
            Some(Switching::Size(_) | Switching::SizeOrInterval(..)) if self.overwrite => {
                Err(InvalidOption::OverwriteBySize)
            }
            _ if self.max_files.is_some() && !self.can_switch() => Err(InvalidOption::OnlyOneFile),
            _ => Ok(()),
        }
    }
}

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let size = split_unit(text).and_then(|(count, unit)| {
            let shift = match unit.to_ascii_uppercase().as_str() {
                "B" => 0,
                "K" | "KB" | "KIB" => 10,
                "M" | "MB" | "MIB" => 20,
                "G" | "GB" | "GIB" => 30,
                _ => return None,
            };
            Some(Self(count.saturating_mul(1 << shift)))
        });
        Ok(size.ok_or(InvalidOption::MalformedByteSize)?)
    }
}

impl FromStr for Switching {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.split(',').try_fold(Self::OnRequest, |earlier, part| {
            Ok(match (earlier, Self::parse_one(part)?) {
                (Self::OnRequest, only) | (only, Self::OnRequest) => only,
                (Self::Size(size), Self::Interval(time))
                | (Self::Interval(time), Self::Size(size)) => Self::SizeOrInterval(size, time),
                _ => return Err(InvalidOption::MalformedSwitching.into()),
            })
        })
    }
}

impl Switching {
    /// As in perf, `m` is minutes and `M` megabytes.
    fn parse_one(text: &str) -> Result<Self, Error> {
        let (count, seconds) = match split_unit(text) {
            _ if text.trim().eq_ignore_ascii_case("signal") => return Ok(Self::OnRequest),
            Some((count, "s" | "S")) => (count, 1),
            Some((count, "m")) => (count, 60),
            Some((count, "h" | "H")) => (count, 3600),
            Some((count, "d" | "D")) => (count, 86_400),
            _ => {
                let size = text.parse().map_err(|_| InvalidOption::MalformedSwitching)?;
                return Ok(Self::Size(size));
            }
        };
        Ok(Self::Interval(Duration::from_secs(count.saturating_mul(seconds))))
    }
}

/// A positive number, and what follows it.
fn split_unit(text: &str) -> Option<(u64, &str)> {
    let text = text.trim();
    let (digits, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit())?);
    Some((digits.parse().ok().filter(|&count| count > 0)?, unit.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_case_of_an_m_tells_minutes_from_megabytes() {
        let parse = |text: &str| text.parse::<Switching>().ok();
        assert_eq!(parse("2m"), Some(Switching::Interval(Duration::from_secs(120))));
        assert_eq!(parse(" 2 M"), Some(Switching::Size(ByteSize(2 << 20))));
        assert_eq!(parse("2mb"), Some(Switching::Size(ByteSize(2 << 20))));
        assert_eq!(parse("Signal"), Some(Switching::OnRequest));
        assert_eq!(parse("60s,signal"), Some(Switching::Interval(Duration::from_secs(60))));
        let both = Switching::SizeOrInterval(ByteSize(1024), Duration::from_secs(1));
        assert_eq!(parse("signal, 1s, 1K"), Some(both));
        for text in ["1s,2s", "1s,", "", "2", "0s", "s", "-1s", "1.5h", "2x"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
