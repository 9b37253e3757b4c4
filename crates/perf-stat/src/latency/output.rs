//! Latencies as text and as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Latencies;
use super::calls::Tally;
use crate::durations::duration_text;

const PERCENTILES: [(&str, u64); 5] =
    [("min", 0), ("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)];
const BAR_WIDTH: u64 = 40;

/// What the text calls things.
#[derive(Debug)]
pub(super) struct Words {
    pub(super) subject: &'static str,
    pub(super) calls: &'static str,
    pub(super) hits: &'static str,
    never_returned: &'static str,
    unpaired: &'static str,
}

impl Words {
    pub(super) const FUNCTIONS: Self = Self {
        subject: "function",
        calls: "calls",
        hits: "probe hits",
        never_returned: "never returned",
        unpaired: "were seen only in part",
    };
    pub(super) const SYSTEM_CALLS: Self =
        Self { subject: "system call", hits: "entries and exits", ..Self::FUNCTIONS };
    pub(super) const SPAN: Self = Self {
        subject: "tracepoint",
        calls: "pairs",
        hits: "hits",
        never_returned: "started and had no end",
        unpaired: "ended with no start, or were open when hits were lost",
    };
}

impl Latencies {
    /// Writes a row and a histogram for each function, and then the slowest calls.
    pub fn write_text(&self, mut out: impl Write) -> io::Result<()> {
        let total = self.total();
        let Words { subject, calls, hits, .. } = self.words;
        let mut rows = Vec::from_iter(self.rows());
        rows.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.durations.count()));
        let titles = PERCENTILES.map(|(title, _)| format!("{title:>11}")).concat();
        writeln!(out, "{calls:>10}{titles}  {subject}")?;
        for &(name, tally) in rows.iter().chain((rows.len() > 1).then_some(&("[all]", &total))) {
            let cell = |(_, percent)| {
                format!(
                    "{:>11}",
                    tally.durations.percentile(percent).map_or("-".into(), duration_text)
                )
            };
            writeln!(
                out,
                "{:10}{}  {name}",
                tally.durations.count(),
                PERCENTILES.map(cell).concat()
            )?;
        }
        if self.lost > 0 {
            writeln!(out, "\n{} {hits} were lost, so some {calls} are missing", self.lost)?;
        }
        for (name, tally) in rows {
            write_details(name, tally, self.words, &mut out)?;
        }
        for (&(nanoseconds, _), call) in self.timings.slowest.iter().rev() {
            let name = &self.names[call.function];
            let key = call.key.as_ref().map(|key| format!(" with {key}")).unwrap_or_default();
            writeln!(
                out,
                "\n{} in {name}{key}, by {} {}",
                duration_text(nanoseconds),
                call.comm,
                call.tid
            )?;
            call.frames.iter().try_for_each(|frame| writeln!(out, "\t{frame}"))?;
        }
        out.flush()
    }

    /// Writes one object, which `docs/latency.md` describes.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let mut all = object(&self.total());
        let functions = self.rows().map(|(name, tally)| (name, object(tally)));
        all["functions"] = functions.collect();
        all["lost_events"] = self.lost.into();
        let slowest = self.timings.slowest.iter().rev().map(|(&(duration, start), call)| {
            let mut object = json!({
                "function": self.names[call.function], "duration_ns": duration, "start_ns": start,
                "comm": call.comm, "tid": call.tid,
                "stack": call.frames,
            });
            if let Some(key) = &call.key {
                object["paired_by"] = key.as_str().into();
            }
            object
        });
        all["slowest"] = slowest.collect();
        writeln!(out, "{all:#}")?;
        out.flush()
    }

    fn rows(&self) -> impl Iterator<Item = (&str, &Tally)> {
        let all = self.names.iter().map(String::as_str).zip(&self.timings.functions);
        all.zip(&self.is_shown).filter_map(|(row, is_shown)| is_shown.then_some(row))
    }

    fn total(&self) -> Tally {
        let mut total = Tally::default();
        for tally in &self.timings.functions {
            total.durations.merge(&tally.durations);
            total.never_returned += tally.never_returned;
            total.unpaired += tally.unpaired;
        }
        total
    }
}

fn write_details(name: &str, tally: &Tally, words: &Words, out: &mut impl Write) -> io::Result<()> {
    let buckets = tally.durations.by_power_of_two();
    let apart = [(tally.never_returned, words.never_returned), (tally.unpaired, words.unpaired)];
    if !buckets.is_empty() || apart.iter().any(|&(count, _)| count > 0) {
        writeln!(out, "\n{name}")?;
    }
    let most = buckets.iter().map(|&(_, count)| count).max().unwrap_or(1);
    for (start, count) in buckets {
        let bar = "#".repeat((count * BAR_WIDTH).div_ceil(most) as usize);
        writeln!(
            out,
            "{:>10} - {:>9} {count:10} {bar}",
            duration_text(start),
            duration_text(start.saturating_mul(2))
        )?;
    }
    for (count, ending) in apart.into_iter().filter(|&(count, _)| count > 0) {
        writeln!(out, "{count:10} more {ending}")?;
    }
    Ok(())
}

fn object(tally: &Tally) -> Value {
    let buckets = tally.durations.by_power_of_two().into_iter();
    let mut object = json!({
        "calls": tally.durations.count(),
        "never_returned": tally.never_returned,
        "unpaired": tally.unpaired,
        "histogram": Vec::from_iter(buckets.map(|(start, calls)| json!({ "from_ns": start, "calls": calls }))),
    });
    for (name, percent) in PERCENTILES {
        object[format!("{name}_ns")] = tally.durations.percentile(percent).into();
    }
    object
}
