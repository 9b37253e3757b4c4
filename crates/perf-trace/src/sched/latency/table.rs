//! perf's table, and after it the explanations of the worst delays.

use std::io::{self, Write};

use perf_session::Summary;
use perfdata_format::RecordKind;

use super::Delays;
use super::rows::{self, Row};
use super::worst::Explanation;
use crate::sched::follower::Ending;
use crate::sched::stay::{Cause, Context, Waker};
use crate::sched::text::Seconds;
use crate::sched::threads::Threads;

const HEADING: &str = "  Task                    |    Runtime     |  Count   |    Avg delay    |    \
                       Max delay    |      Max delay start  |     Max delay end     |";

/// Those beyond this many share a line.
const MAX_RIVALS: usize = 8;

pub(super) fn write(
    rows: &[Row<'_>],
    delays: &Delays<'_>,
    ending: &Ending<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let rule = "-".repeat(138);
    writeln!(out, "\n {rule}\n{HEADING}\n {rule}")?;
    rows.iter().try_for_each(|row| write_row(row, out))?;
    let sum = rows::sum(rows);
    let (runtime, count) = (duration(sum.runtime), sum.count);
    writeln!(out, " {rule}\n  {:<24}|{runtime:>15} |{count:>9} |\n {}", "TOTAL:", &rule[..54])?;
    write_gaps(delays.spoilt, &ending.summary, out)?;
    writeln!(out)?;
    if let Some(histogram) = &delays.histogram {
        histogram.write_text(out)?;
    }
    for (explanation, rank) in delays.worst.iter().zip(1..) {
        write_explanation(rank, explanation, &ending.scheduler.threads, out)?;
    }
    Ok(())
}

fn write_row(
    Row { thread, thread_count, totals }: &Row<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let task = match thread_count {
        1 => format!("{}:{}", thread.name, thread.tid),
        _ => format!("{}:({thread_count})", thread.name),
    };
    writeln!(
        out,
        "  {task}{}  |{:>15} |{:>9} |{:>16} |{:>16} |{:>20} s |{:>20} s |",
        " ".repeat(22usize.saturating_sub(task.len())),
        duration(totals.runtime),
        totals.count,
        duration(totals.average()),
        duration(totals.max_delay),
        Seconds(totals.max_start()),
        Seconds(totals.max_end),
    )
}

fn write_gaps(spoilt: u64, summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let (counts, lost) = (summary.record_counts(), summary.lost_records);
    if let Some(chunks) = counts.get(&RecordKind::LOST) {
        let records: u64 = counts.values().sum();
        let percent = lost as f64 * 100.0 / records as f64;
        writeln!(
            out,
            "  INFO: {percent:.3}% lost events ({lost} out of {records}, in {chunks} chunks)"
        )?;
    }
    if spoilt > 0 {
        writeln!(out, "  INFO: {spoilt} delays are left out, as they span lost or missing events")?;
    }
    Ok(())
}

fn write_explanation(
    rank: usize,
    explanation: &Explanation,
    threads: &Threads<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let &Explanation { thread, start, end, cpu, cause, .. } = explanation;
    writeln!(
        out,
        " #{rank} {} waited {} for CPU {cpu}, from {} s to {} s",
        threads[thread].label,
        duration(explanation.length()).trim_end(),
        Seconds(start),
        Seconds(end),
    )?;
    match cause {
        Cause::Preempted { by } if threads[by].is_idle() => writeln!(out, "    moved off its CPU")?,
        Cause::Preempted { by } => writeln!(out, "    preempted by {}", threads[by].label)?,
        Cause::Woken(waker) => {
            writeln!(out, "    woken by {} on CPU {}", describe(waker, threads), waker.cpu)?;
        }
        Cause::Unknown => {}
    }
    for frame in explanation.waker_stack.iter().flat_map(|stack| &stack.frames) {
        writeln!(out, "        {}", frame.label())?;
    }
    writeln!(out, "    ran instead:")?;
    let mut share = |nanoseconds, who: &str| {
        let percent = nanoseconds as f64 * 100.0 / explanation.length() as f64;
        writeln!(out, "    {:>14} {percent:>5.1}%  {who}", duration(nanoseconds))
    };
    let (shown, rest) = explanation.rivals.split_at(explanation.rivals.len().min(MAX_RIVALS));
    for rival in shown {
        let thread = &threads[rival.thread];
        let name = if thread.is_idle() { "<idle>" } else { &thread.label };
        share(rival.nanoseconds, &format!("{name} on CPU {}", rival.cpu))?;
    }
    if !rest.is_empty() {
        let nanoseconds = rest.iter().map(|rival| rival.nanoseconds).fold(0, u64::saturating_add);
        share(nanoseconds, &format!("{} more", rest.len()))?;
    }
    if explanation.unexplained() > 0 {
        share(explanation.unexplained(), "not known")?;
    }
    writeln!(out)
}

fn describe(waker: Waker, threads: &Threads<'_>) -> String {
    let thread = waker.thread.map(|thread| &threads[thread]).filter(|thread| !thread.is_idle());
    match (waker.context, thread) {
        (Context::Thread, Some(thread)) => thread.label.clone(),
        (Context::Thread, None) if waker.thread.is_none() => "an unknown thread".into(),
        (Context::Thread, None) => "the kernel".into(),
        (Context::SoftInterrupt, Some(thread)) => format!("a soft interrupt in {}", thread.label),
        (Context::SoftInterrupt, None) => "a soft interrupt".into(),
        (Context::Interrupt, _) => "an interrupt".into(),
    }
}

/// With a unit of two characters.
fn duration(nanoseconds: u64) -> String {
    let scaled = |scale: f64, unit| format!("{:.3} {unit}", nanoseconds as f64 / scale);
    match nanoseconds {
        0..1_000 => format!("{nanoseconds} ns"),
        1_000..1_000_000 => scaled(1e3, "us"),
        1_000_000..1_000_000_000 => scaled(1e6, "ms"),
        _ => scaled(1e9, "s "),
    }
}
