//! A summary as perf's tables, and as JSON.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};

use perf_session::printable_text;
use perf_stat::duration_text;
use serde_json::{Value, json};

use super::{CallSums, Summary, SummaryOptions, ThreadSums, Unfinished};
use crate::syscall::value::json_text;

const HEADING: &str = "
   syscall            calls  errors  total       min       avg       max       stddev       p50       p99
                                     (msec)    (msec)    (msec)    (msec)        (%)     (msec)    (msec)
   --------------- --------  ------ -------- --------- --------- ---------     ------ --------- ---------";

impl Summary {
    /// Writes a table for each thread, the busiest last, with its costliest call first.
    pub fn write_text(&self, options: &SummaryOptions, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "\n Summary of events:\n")?;
        let total = self.total();
        if options.total {
            writeln!(out, " total, {} events{}", total.events(), faults_and_run_time(&total))?;
            write_table(&total, options, &mut out)?;
        } else {
            for thread in self.threads_by_events() {
                let (comm, events) = (printable_text(&thread.comm), thread.events());
                let share = 100.0 * events as f64 / total.events().max(1) as f64;
                let more = faults_and_run_time(thread);
                writeln!(out, " {comm} ({}), {events} events, {share:.1}%{more}", thread.tid)?;
                write_table(thread, options, &mut out)?;
            }
        }
        match self.lost_calls.unwrap_or(self.lost_records) {
            0 => {}
            lost if self.lost_calls.is_some() => {
                writeln!(out, " {lost} calls are missing, as the kernel had no room for them")?
            }
            lost => writeln!(out, " {lost} records were lost, so some calls are missing")?,
        }
        out.flush()
    }

    /// Writes one object on one line, which `docs/trace.md` describes.
    pub fn write_json(&self, options: &SummaryOptions, mut out: impl Write) -> io::Result<()> {
        let mut summary = table_json(&self.total(), options);
        summary["type"] = "summary".into();
        summary["lost"] = self.lost_calls.unwrap_or(self.lost_records).into();
        summary["summed_in_kernel"] = self.lost_calls.is_some().into();
        if !options.total {
            let threads = self.threads_by_events().into_iter().rev().map(|thread| {
                let mut table = table_json(thread, options);
                (table["pid"], table["tid"]) = (thread.pid.into(), thread.tid.into());
                table["comm"] = json_text(&thread.comm).into();
                table
            });
            summary["threads"] = threads.collect();
        }
        writeln!(out, "{}", crate::json::line(&summary))?;
        out.flush()
    }

    fn total(&self) -> ThreadSums {
        let mut total = ThreadSums::default();
        self.threads.iter().for_each(|thread| total.merge(thread));
        total
    }

    fn threads_by_events(&self) -> Vec<&ThreadSums> {
        let mut threads = Vec::from_iter(self.threads.iter().filter(|thread| !thread.is_empty()));
        threads.sort_by_cached_key(|thread| thread.events());
        threads
    }
}

/// The end of a table's heading.
fn faults_and_run_time(thread: &ThreadSums) -> String {
    let &ThreadSums { major_faults, minor_faults, run_time, .. } = thread;
    let parts = [
        (major_faults > 0).then(|| format!(", {major_faults} majfaults")),
        (minor_faults > 0).then(|| format!(", {minor_faults} minfaults")),
        (run_time > 0).then(|| format!(", {:.3} msec", run_time as f64 / 1e6)),
    ];
    parts.into_iter().flatten().collect()
}

fn rows<'t>(
    thread: &'t ThreadSums,
    options: &SummaryOptions,
) -> Vec<(&'t Cow<'static, str>, &'t CallSums)> {
    let mut rows = Vec::from_iter(thread.calls.iter().filter(|(_, sums)| sums.count > 0));
    rows.sort_by_key(|(_, sums)| Reverse(sums.total));
    rows.truncate(options.max_rows.unwrap_or(usize::MAX));
    rows
}

fn write_table(
    thread: &ThreadSums,
    options: &SummaryOptions,
    out: &mut impl Write,
) -> io::Result<()> {
    let rows = rows(thread, options);
    if !rows.is_empty() {
        writeln!(out, "{HEADING}")?;
    }
    for &(name, sums) in &rows {
        let [min, p50, p99, max] = [0, 50, 99, 100]
            .map(|percent| sums.histogram.percentile(percent).unwrap_or(0) as f64 / 1e6);
        let (total, mean) = (sums.total as f64 / 1e6, sums.mean().unwrap_or(0.0) / 1e6);
        let (calls, errors) = (sums.count, sums.errors.values().sum::<u64>());
        writeln!(
            out,
            "   {name:<15} {calls:8} {errors:6} {total:9.3} {min:9.3} {mean:9.3} {max:9.3} {:9.2}% \
             {p50:9.3} {p99:9.3}",
            sums.relative_error()
        )?;
        for (error, count) in sums.errors.iter().filter(|_| options.errors) {
            writeln!(out, "\t\t\t\t{}: {count}", error.name())?;
        }
    }
    for (name, sums) in rows {
        if let untimed @ 1.. = sums.count - sums.histogram.count() {
            writeln!(out, "   # {name}: {untimed} had no entry in the trace, and so no duration")?;
        }
    }
    for (name, Unfinished { count, longest }) in &thread.unfinished {
        let after = longest.map(|time| format!(" after {}", duration_text(time)));
        let after = after.unwrap_or_default();
        writeln!(out, "   # {name}: {count} more had no exit in the trace{after}")?;
    }
    writeln!(out, "\n")
}

fn table_json(thread: &ThreadSums, options: &SummaryOptions) -> Value {
    let calls = rows(thread, options).into_iter().map(|(name, sums)| {
        let errors = sums.errors.iter().map(|(error, &count)| (error.name(), count));
        let percentile = |percent| sums.histogram.percentile(percent);
        json!({
            "syscall": name,
            "calls": sums.count,
            "without_entry": sums.count - sums.histogram.count(),
            "errors": sums.errors.values().sum::<u64>(),
            "errnos": Value::from_iter(errors),
            "total_ns": sums.total,
            "min_ns": percentile(0),
            "avg_ns": sums.mean().map(|mean| mean.round() as u64),
            "p50_ns": percentile(50),
            "p99_ns": percentile(99),
            "max_ns": percentile(100),
        })
    });
    let unfinished = thread.unfinished.iter().map(|(name, calls)| {
        json!({ "syscall": name, "calls": calls.count, "longest_ns": calls.longest })
    });
    let mut table = json!({ "syscalls": Value::from_iter(calls), "without_exit": Value::from_iter(unfinished) });
    let more = [
        ("major_faults", thread.major_faults),
        ("minor_faults", thread.minor_faults),
        ("run_time_ns", thread.run_time),
    ];
    for (key, sum) in more.into_iter().filter(|(_, sum)| *sum > 0) {
        table[key] = sum.into();
    }
    table
}
