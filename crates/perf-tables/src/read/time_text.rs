//! A time of day as people type it.

use std::str::FromStr;
use std::time::SystemTime;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

/// One end of a range of time: a date, a time of day, both, or an age such as `10m`. It is local
/// unless it ends in `Z`, an offset, or a zone such as `UTC` or `Europe/Oslo`.
#[derive(Clone, Debug)]
pub struct TimeSpec(Form);

#[derive(Clone, Debug)]
enum Form {
    Exact(Timestamp),
    Age(Span),
    OfSomeDay(Time, TimeZone),
}

impl TimeSpec {
    /// The range from `since` to `until`. A time with no date is the latest that has been; as an end,
    /// it is the first after the start.
    pub fn range(
        since: Option<&Self>,
        until: Option<&Self>,
    ) -> (Option<SystemTime>, Option<SystemTime>) {
        let (since, until) = Self::range_at(Timestamp::now(), since, until);
        let convert = |time: Timestamp| time.try_into().unwrap_or(SystemTime::UNIX_EPOCH);
        (since.map(convert), until.map(convert))
    }

    fn range_at(
        now: Timestamp,
        since: Option<&Self>,
        until: Option<&Self>,
    ) -> (Option<Timestamp>, Option<Timestamp>) {
        let since = since.map(|since| since.resolve(now, None).unwrap_or(Timestamp::MIN));
        (since, until.map(|until| until.resolve(now, since).unwrap_or(Timestamp::MIN)))
    }

    /// Only an age can fail, by reaching back too far.
    fn resolve(&self, now: Timestamp, start: Option<Timestamp>) -> Option<Timestamp> {
        let (time, zone) = match &self.0 {
            Form::Exact(time) => return Some(*time),
            Form::Age(age) => {
                return Some(
                    now.to_zoned_datetime(TimeZone::system()).checked_sub(age).ok()?.timestamp(),
                );
            }
            Form::OfSomeDay(time, zone) => (*time, zone),
        };
        let day = zone.to_datetime(start.unwrap_or(now)).date();
        let days_later = |days: i32| {
            zone.to_timestamp(day.checked_add(days.days()).ok()?.to_datetime(time)).ok()
        };
        match (days_later(0)?, start) {
            (same_day, Some(start)) if same_day <= start => days_later(1),
            (today, None) if today > now => days_later(-1),
            (same_day, _) => Some(same_day),
        }
    }
}

impl FromStr for TimeSpec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let form = exact(&text).map(Form::Exact).or_else(|| in_zone(&text)).or_else(|| age(&text));
        form.map(Self).ok_or("give a time such as 02:10, 2027-01-02, '2027-01-02 02:10 UTC' or 10m")
    }
}

fn exact(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| text.parse::<ZonedDateTime>().map(|time| time.timestamp())).ok()
}

fn in_zone(text: &str) -> Option<Form> {
    let (local, zone) = split_zone(text).unwrap_or_else(|| (text, TimeZone::system()));
    // The parser of civil times would pass over a zone that is not known.
    local.chars().all(|it| it.is_ascii_digit() || "-:.Tt ".contains(it)).then_some(())?;
    if local.contains('-') {
        local.matches('-').nth(2).is_none().then_some(())?;
        return zone.to_timestamp(local.parse::<DateTime>().ok()?).ok().map(Form::Exact);
    }
    let padding = if local.find(':')? == 1 { "0" } else { "" };
    Some(Form::OfSomeDay([padding, local].concat().parse().ok()?, zone))
}

/// The time before a zone's name, a `Z` or an offset, and that zone.
fn split_zone(text: &str) -> Option<(&str, TimeZone)> {
    let parse = |zone: &str| match zone.to_uppercase().as_str() {
        "Z" | "UTC" => Some(TimeZone::UTC),
        _ => jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(zone).ok(),
    };
    let named = text.rsplit_once(' ').and_then(|(local, zone)| Some((local, parse(zone)?)));
    named.or_else(|| {
        let clock = text.find(':')?;
        let (local, zone) = text.split_at(clock + text[clock..].find(['+', '-', 'Z', 'z'])?);
        Some((local, parse(zone)?))
    })
}

fn age(text: &str) -> Option<Form> {
    Some(Form::Age(text.to_lowercase().parse::<Span>().ok()?.abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(since: &str, until: &str) -> [String; 2] {
        let now = "2027-01-02T02:05:00Z".parse().unwrap();
        let [since, until] = [since, until].map(|text| text.parse::<TimeSpec>().ok());
        let (since, until) = TimeSpec::range_at(now, since.as_ref(), until.as_ref());
        [since, until].map(|time| time.map_or("none".into(), |it| it.strftime("%d %R").to_string()))
    }

    #[test]
    fn times_are_read_as_people_mean_them() {
        for (since, until, expected) in [
            ("02:00Z", "02:10Z", ["02 02:00", "02 02:10"]),
            (" 23:50  utc ", "0:10 UTC", ["01 23:50", "02 00:10"]),
            ("", "03:00+00:00", ["none", "01 03:00"]),
            ("03:00+01:00", "20:30 -05:30", ["02 02:00", "03 02:00"]),
            ("10m", "1M ago", ["02 01:55", "02 02:04"]),
            ("1h 30m", "90s", ["02 00:35", "02 02:03"]),
            ("2026-12-30 UTC", "2026-12-31T10:00-02:00", ["30 00:00", "31 12:00"]),
            ("2026-12-30 08:00 +01:00", "2026-12-30 09:00:00Z", ["30 07:00", "30 09:00"]),
            ("10", "02:00 Mars/Olympus", ["none", "none"]),
            ("25:00", "2026-13-01", ["none", "none"]),
        ] {
            assert_eq!(range(since, until), expected, "{since} to {until}");
        }
    }
}
