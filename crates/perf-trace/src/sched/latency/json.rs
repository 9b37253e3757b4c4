//! The same as the table, for programs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Delays;
use super::rows::{self, Row};
use super::worst::{Explanation, Rival};
use crate::sched::follower::Ending;
use crate::sched::stay::{Cause, Context};
use crate::sched::text::named;
use crate::sched::threads::Threads;

pub(super) fn write(
    rows: &[Row<'_>],
    delays: &Delays<'_>,
    ending: &Ending<'_>,
    has_runtime: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let (scheduler, sum) = (&ending.scheduler, rows::sum(rows));
    let report = json!({
        "tasks": Value::from_iter(rows.iter().map(|row| task(row, has_runtime))),
        "runtime_ns": has_runtime.then_some(sum.runtime),
        "count": sum.count,
        "histogram": delays.histogram.as_ref().map(|histogram| histogram.json()),
        "worst": Value::from_iter(delays.worst.iter().map(|it| delay(it, &scheduler.threads))),
        "lost_events": ending.summary.health.lost,
        "missing_switches": scheduler.gaps.missing_switches,
        "missing_wakeups": scheduler.gaps.missing_wakeups,
        "delays_left_out": delays.spoilt,
    });
    writeln!(out, "{report:#}")
}

fn task(Row { thread, thread_count, totals }: &Row<'_>, has_runtime: bool) -> Value {
    let (is_alone, has_max) = (*thread_count == 1, totals.max_delay > 0);
    json!({
        "name": thread.name,
        "threads": thread_count,
        "tid": is_alone.then_some(thread.tid),
        "pid": thread.pid.filter(|_| is_alone),
        "runtime_ns": has_runtime.then_some(totals.runtime),
        "count": totals.count,
        "total_delay_ns": totals.delay,
        "avg_delay_ns": totals.average(),
        "max_delay_ns": totals.max_delay,
        "max_delay_start_ns": has_max.then(|| totals.max_start()),
        "max_delay_end_ns": has_max.then_some(totals.max_end),
    })
}

fn delay(explanation: &Explanation, threads: &Threads<'_>) -> Value {
    let rival = |&Rival { thread, cpu, nanoseconds }: &Rival| json!({"thread": named(&threads[thread]), "cpu": cpu, "time_ns": nanoseconds});
    let (mut preempted_by, mut woken_by) = (None, None);
    match explanation.cause {
        Cause::Preempted { by } => preempted_by = Some(named(&threads[by])),
        Cause::Woken(waker) => {
            let context = match waker.context {
                Context::Thread => "thread",
                Context::SoftInterrupt => "softirq",
                Context::Interrupt => "irq",
            };
            let frames = explanation.waker_stack.iter().flat_map(|stack| &stack.frames);
            // An interrupt has nothing to do with the thread that it stops.
            let thread = waker.thread.filter(|_| waker.context != Context::Interrupt);
            woken_by = Some(json!({
                "thread": thread.map(|thread| named(&threads[thread])),
                "cpu": waker.cpu,
                "context": context,
                "stack": Value::from_iter(frames.map(|frame| frame.label())),
            }));
        }
        Cause::Unknown => {}
    }
    json!({
        "thread": named(&threads[explanation.thread]),
        "delay_ns": explanation.length(),
        "start_ns": explanation.start,
        "end_ns": explanation.end,
        "cpu": explanation.cpu,
        "preempted_by": preempted_by,
        "woken_by": woken_by,
        "ran_instead": Value::from_iter(explanation.rivals.iter().map(rival)),
        "unexplained_ns": explanation.unexplained(),
    })
}
