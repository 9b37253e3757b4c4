//! What the agent has done, lost and cost, for its log and for Prometheus.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::time::ClockId;

const PAUSE_BETWEEN_WARNINGS: Duration = Duration::from_secs(60);
const MEGABYTE: f64 = 1e6;

pub(crate) struct Metrics {
    pub(crate) intervals: Number,
    pub(crate) samples: Number,
    pub(crate) lost: Number,
    pub(crate) restarts: Number,
    pub(crate) folder_bytes: Number,
    pub(crate) sent: Number,
    pub(crate) retries: Number,
    pub(crate) rejected_profiles: Number,
    pub(crate) backlog: Number,
    pub(crate) backlog_bytes: Number,
    unstored_intervals: Loss,
    unstored_samples: Number,
    removed_early: Loss,
    unsent: Loss,
    start: Instant,
}

#[derive(Default)]
pub(crate) struct Number(AtomicU64);

/// A count that is warned of when it grows, but not again and again.
#[derive(Default)]
struct Loss {
    count: Number,
    last_warning: Mutex<Option<Instant>>,
}

impl Number {
    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Loss {
    fn add(&self, amount: u64, what: impl Display) {
        self.count.add(amount);
        let mut last_warning = self.last_warning.lock().unwrap_or_else(PoisonError::into_inner);
        if last_warning.is_none_or(|time| time.elapsed() >= PAUSE_BETWEEN_WARNINGS) {
            *last_warning = Some(Instant::now());
            log::warn!("{what} ({} so far)", self.count.get());
        }
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let [intervals, samples, lost, restarts, folder_bytes, unstored_samples] =
            Default::default();
        let [sent, retries, rejected_profiles, backlog, backlog_bytes] = Default::default();
        let [unstored_intervals, removed_early, unsent] = Default::default();
        Self {
            intervals,
            samples,
            lost,
            restarts,
            folder_bytes,
            sent,
            retries,
            rejected_profiles,
            backlog,
            backlog_bytes,
            unstored_intervals,
            unstored_samples,
            removed_early,
            unsent,
            start: Instant::now(),
        }
    }
}

impl Metrics {
    pub(crate) fn count_unstored(&self, samples: u64, reason: &str) {
        self.unstored_samples.add(samples);
        self.unstored_intervals.add(1, format_args!("an interval was not stored: {reason}"));
    }

    pub(crate) fn count_removed_early(&self, intervals: u64) {
        self.removed_early
            .add(intervals, "the oldest intervals were removed to stay within the size limit");
    }

    pub(crate) fn count_unsent(&self, requests: u64, reason: &str) {
        self.unsent.add(requests, format_args!("a request was dropped: {reason}"));
    }

    /// One line of totals.
    pub(crate) fn summary(&self, pushes: bool) -> String {
        let mut text = format!(
            "{} samples stored in {} intervals, {} lost, {} not stored; the data set takes {:.1} MB",
            self.samples.get(),
            self.intervals.get(),
            self.lost.get(),
            self.unstored_samples.get(),
            self.folder_bytes.get() as f64 / MEGABYTE,
        );
        if pushes {
            let [sent, waiting, dropped] =
                [&self.sent, &self.backlog, &self.unsent.count].map(Number::get);
            text += &format!("; {sent} requests sent, {waiting} waiting, {dropped} dropped");
        }
        let share = 100.0 * cpu_seconds() / self.start.elapsed().as_secs_f64();
        let memory = resident_bytes() as f64 / MEGABYTE;
        text + &format!("; the agent takes {share:.2}% of one CPU and {memory:.0} MB")
    }

    /// Prometheus's text format, 0.0.4.
    pub(crate) fn exposition(&self) -> String {
        let own = [
            ("intervals_total", "Intervals that were stored.", &self.intervals),
            ("samples_total", "Samples that were stored.", &self.samples),
            (
                "lost_records_total",
                "Records that were lost before they reached an interval.",
                &self.lost,
            ),
            (
                "dropped_intervals_total",
                "Intervals that could not be stored.",
                &self.unstored_intervals.count,
            ),
            ("dropped_samples_total", "The samples of those.", &self.unstored_samples),
            (
                "evicted_intervals_total",
                "Intervals removed early, for the size limit.",
                &self.removed_early.count,
            ),
            ("restarts_total", "Times that sampling started again.", &self.restarts),
            ("data_set_bytes", "The size of the agent's recordings.", &self.folder_bytes),
            ("push_requests_total", "Requests that the server accepted.", &self.sent),
            (
                "push_retries_total",
                "Attempts that failed, and are to be made again.",
                &self.retries,
            ),
            (
                "push_dropped_total",
                "Requests that were refused, or had no room to wait.",
                &self.unsent.count,
            ),
            (
                "push_rejected_profiles_total",
                "Profiles turned down in accepted requests.",
                &self.rejected_profiles,
            ),
            ("push_backlog", "Requests that wait to be sent.", &self.backlog),
            ("push_backlog_bytes", "The size of those.", &self.backlog_bytes),
        ];
        let own = own
            .map(|(name, help, number)| (format!("perf_agent_{name}"), help, number.get() as f64));
        let usual = [
            ("process_cpu_seconds_total".into(), "CPU time of the agent.", cpu_seconds()),
            (
                "process_resident_memory_bytes".into(),
                "Memory of the agent.",
                resident_bytes() as f64,
            ),
        ];
        let mut text = String::new();
        for (name, help, value) in own.into_iter().chain(usual) {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}").ok();
        }
        text
    }
}

fn cpu_seconds() -> f64 {
    ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map_or(0.0, |time| Duration::from(time).as_secs_f64())
}

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    size.and_then(|size| size.trim().parse().ok()).map_or(0, |kibibytes: u64| kibibytes << 10)
}
