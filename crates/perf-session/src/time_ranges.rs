//! The argument of `--time`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Stretches of a recording's time, parsed from perf's syntax.
///
/// | text | meaning |
/// |---|---|
/// | `12.5,13` | from 12.5 s to 13 s on the recording's clock; either end may be left out |
/// | `1,2 5,6` | several stretches |
/// | `10%-40%` | a share of the time from the first sample to the last |
/// | `10%/2` | the second tenth; `10%` is the first |
/// | `10%/1,50%-60%` | several shares |
#[derive(Clone, Debug, PartialEq)]
pub struct TimeRanges {
    ranges: Ranges,
    text: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Ranges {
    Nanoseconds(Vec<RangeInclusive<u64>>),
    Percentages(Vec<RangeInclusive<f64>>),
}

/// Text that is not a [`TimeRanges`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{part}` {problem}; write START,STOP in seconds (12.5,13), or shares (10%-40%, 10%/2)")]
pub struct TimeRangesError {
    part: String,
    problem: &'static str,
}

impl TimeRanges {
    /// In nanoseconds, if it is one stretch and was given in seconds.
    #[doc(hidden)]
    pub fn single_stretch(&self) -> Option<RangeInclusive<u64>> {
        match &self.ranges {
            Ranges::Nanoseconds(ranges) if ranges.len() == 1 => ranges.first().cloned(),
            _ => None,
        }
    }

    pub(crate) fn needs_duration(&self) -> bool {
        matches!(self.ranges, Ranges::Percentages(_))
    }

    /// In nanoseconds, for a recording whose samples span `first` to `last`.
    pub(crate) fn resolve(&self, first: u64, last: u64) -> Vec<RangeInclusive<u64>> {
        let shares = match &self.ranges {
            Ranges::Nanoseconds(ranges) => return ranges.clone(),
            Ranges::Percentages(shares) => shares,
        };
        let at = |percent: f64| {
            first.saturating_add(
                (last.saturating_sub(first) as f64 * (percent / 100.0)).round() as u64
            )
        };
        // Shares that meet have no sample in common, and the last holds the last sample.
        let end = |time: u64| if time >= last { last } else { time.saturating_sub(1) };
        shares.iter().map(|share| at(*share.start())..=end(at(*share.end()))).collect()
    }
}

impl fmt::Display for TimeRanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for TimeRanges {
    type Err = TimeRangesError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Spaces part ranges, except those that people leave after or before a comma.
        let words = text.split_whitespace();
        if text.contains('%') {
            let joined = words.collect::<Vec<_>>().join(" ").replace(" - ", "-");
            let parts = joined.split([',', ' ']).filter(|part| !part.is_empty());
            return Ok(Self {
                ranges: Ranges::Percentages(parse_all(parts, share)?),
                text: text.to_owned(),
            });
        }
        let ranges = match text.matches(',').count() {
            0 | 1 => parse_all([text.trim()].into_iter(), seconds_range)?,
            _ => parse_all(words, seconds_range)?,
        };
        Ok(Self { ranges: Ranges::Nanoseconds(ranges), text: text.to_owned() })
    }
}

fn parse_all<'a, T: PartialOrd>(
    parts: impl Iterator<Item = &'a str>,
    parse: fn(&str) -> Option<RangeInclusive<T>>,
) -> Result<Vec<RangeInclusive<T>>, TimeRangesError> {
    let checked = |part: &str| {
        let error = |problem| TimeRangesError { part: part.to_owned(), problem };
        let range = parse(part).ok_or_else(|| error("is not a range of time"))?;
        if range.is_empty() { Err(error("ends before it starts")) } else { Ok(range) }
    };
    parts.map(checked).collect()
}

fn seconds_range(text: &str) -> Option<RangeInclusive<u64>> {
    let (start, stop) = text.split_once(',').unwrap_or((text, ""));
    let bound = |text: &str, open| {
        if text.trim().is_empty() { Some(open) } else { nanoseconds(text.trim()) }
    };
    let stop = bound(stop, 0).map(|stop| if stop == 0 { u64::MAX } else { stop })?;
    (!text.is_empty()).then_some(bound(start, 0)?..=stop)
}

/// Exact, which a float is not at nine decimals. No clock of the kernel's gets beyond `i64::MAX`.
fn nanoseconds(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let time: u128 =
        (fraction.len() <= 9).then(|| format!("{whole}{fraction:0<9}").parse().ok())??;
    Some(time.min(i64::MAX as u128) as u64)
}

fn share(text: &str) -> Option<RangeInclusive<f64>> {
    let percent = |text: &str| text.strip_suffix('%')?.parse::<f64>().ok();
    let (start, end) = match (text.split_once('-'), text.split_once('/')) {
        (Some((start, end)), _) => (percent(start)?, percent(end)?),
        (None, slice) => {
            let (width, number) = slice.unwrap_or((text, "1"));
            let (width, number) = (percent(width)?, f64::from(number.parse::<u32>().ok()?));
            (width * (number - 1.0), width * number)
        }
    };
    [start, end].iter().all(|percent| (0.0..=100.0).contains(percent)).then_some(start..=end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(text: &str) -> Vec<RangeInclusive<u64>> {
        text.parse::<TimeRanges>().unwrap().resolve(1000, 2000)
    }

    #[test]
    fn seconds_are_exact_and_either_end_may_be_open() {
        assert_eq!(resolve("1695606.189938281, 1695607"), [1695606189938281..=1695607000000000]);
        assert_eq!(resolve(",.5 2,"), [0..=500_000_000, 2_000_000_000..=u64::MAX]);
    }

    #[test]
    fn shares_that_meet_do_not_overlap() {
        assert_eq!(resolve("10%/1,10%/2"), [1000..=1099, 1100..=1199]);
        assert_eq!(resolve("0% - 50%, 50%-100%"), [1000..=1499, 1500..=2000]);
        assert_eq!(resolve("25%"), [1000..=1249]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in
            ["", "x", "2,1", "1.0000000001,2", "60%-50%", "10%/0", "10%/11", "nan%", "1,2,3"]
        {
            assert!(text.parse::<TimeRanges>().is_err(), "{text}");
        }
    }
}
