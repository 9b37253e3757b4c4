//! The delays by length, in perf's buckets.

use std::io::{self, Write};

use serde_json::{Value, json};

const BUCKETS: usize = 22;
const LINEAR_STEP_MICROSECONDS: u64 = 100;
const LONGEST_BAR: u64 = 40;

/// How wide the buckets of a histogram are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HistogramScale {
    /// Each twice as wide as the last, from a microsecond to a second.
    Logarithmic,
    /// 100 µs each, up to 2.1 ms.
    Linear,
}

pub(super) struct DelayHistogram {
    scale: HistogramScale,
    counts: [u64; BUCKETS],
}

impl DelayHistogram {
    pub(super) fn new(scale: HistogramScale) -> Self {
        Self { scale, counts: [0; BUCKETS] }
    }

    pub(super) fn add(&mut self, nanoseconds: u64) {
        let microseconds = nanoseconds / 1000;
        let bucket = match self.scale {
            HistogramScale::Logarithmic => {
                microseconds.checked_ilog2().map_or(0, |log| log + 1).into()
            }
            HistogramScale::Linear => microseconds / LINEAR_STEP_MICROSECONDS,
        };
        self.counts[bucket.min(BUCKETS as u64 - 1) as usize] += 1;
    }

    pub(super) fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let (total, rule) = (self.counts.iter().sum::<u64>(), "-".repeat(67));
        if total == 0 {
            return Ok(());
        }
        let title = "CPU Wait Latency Distribution Histogram (between snapshots)";
        writeln!(out, "\n {title} (total samples: {total})\n {rule}")?;
        writeln!(out, "  Latency Range    |      Count |    Pct | Histogram Graph\n {rule}")?;
        for (bucket, count) in self.used() {
            let percent = count as f64 * 100.0 / total as f64;
            let bar = "#".repeat((count * LONGEST_BAR / total).max(1) as usize);
            writeln!(out, "  {:<16} | {count:>10} | {percent:>5.1}% | {bar}", self.label(bucket))?;
        }
        writeln!(out, " {rule}")
    }

    pub(super) fn json(&self) -> Value {
        let describe = |(bucket, count)| {
            let below = (bucket + 1 < BUCKETS).then(|| self.start(bucket + 1) * 1000);
            json!({"from_ns": self.start(bucket) * 1000, "below_ns": below, "count": count})
        };
        self.used().map(describe).collect()
    }

    fn used(&self) -> impl Iterator<Item = (usize, u64)> {
        self.counts.into_iter().enumerate().filter(|&(_, count)| count > 0)
    }

    /// In microseconds.
    fn start(&self, bucket: usize) -> u64 {
        match self.scale {
            HistogramScale::Logarithmic => (1 << bucket) / 2,
            HistogramScale::Linear => bucket as u64 * LINEAR_STEP_MICROSECONDS,
        }
    }

    fn label(&self, bucket: usize) -> String {
        let (start, end) = (self.start(bucket), self.start(bucket + 1));
        let is_last = bucket == BUCKETS - 1;
        let milliseconds = |microseconds| microseconds as f64 / 1e3;
        match self.scale {
            _ if bucket == 0 => format!("< {end} us"),
            _ if start < 1000 => format!("{start} - {end} us"),
            HistogramScale::Logarithmic if is_last => format!(">= {:.2} s", start as f64 / 1e6),
            HistogramScale::Logarithmic => format!("{} - {} ms", start / 1024, end / 1024),
            HistogramScale::Linear if is_last => format!(">= {:.1} ms", milliseconds(start)),
            HistogramScale::Linear => {
                format!("{:.1} - {:.1} ms", milliseconds(start), milliseconds(end))
            }
        }
    }
}
