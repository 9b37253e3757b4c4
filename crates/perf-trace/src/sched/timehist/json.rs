//! The rows and the summary as lines of JSON. What is not known is null.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::sums::ThreadSums;
use super::{Row, Timehist, shown_frames};
use crate::sched::follower::Action;
use crate::sched::scheduler::Scheduler;
use crate::sched::text::{Named, named};
use crate::sched::threads::{Thread, Threads};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a> {
    Switch {
        time_ns: u64,
        cpu: u32,
        thread: Named<'a>,
        prio: i32,
        wait_ns: Option<u64>,
        delay_ns: Option<u64>,
        run_ns: Option<u64>,
        pre_migration_ns: Option<u64>,
        state: char,
        next: Named<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        stack: Option<Vec<String>>,
    },
    Wakeup {
        time_ns: u64,
        cpu: u32,
        thread: Named<'a>,
        by: Option<Named<'a>>,
    },
    Migration {
        time_ns: u64,
        cpu: u32,
        thread: Named<'a>,
        by: Option<Named<'a>>,
        from: u32,
        to: u32,
    },
}

impl<W: Write> Timehist<'_, W> {
    pub(super) fn write_json_row(&mut self, row: &Row<'_>, threads: &Threads<'_>) {
        let (switch, wait) = (row.switch, &row.switch.ended.wait);
        let delay = wait.delay.known();
        let thread = &threads[switch.ended.thread];
        let frames = row.stack.map(|stack| shown_frames(stack, self.options.max_stack));
        self.lines.json(&Line::Switch {
            time_ns: row.time,
            cpu: switch.cpu,
            thread: thread.into(),
            prio: switch.priority,
            wait_ns: wait.off_cpu.known(),
            delay_ns: delay.filter(|_| !thread.is_idle()),
            run_ns: row.run.known(),
            pre_migration_ns: delay.map(|_| wait.before_migration),
            state: switch.state.0.into(),
            next: (&threads[switch.begun.thread]).into(),
            stack: frames.map(|frames| frames.map(|frame| frame.label()).collect()),
        });
    }

    /// A migration if it has `cpus`, and else a wake-up.
    pub(super) fn write_json_action(
        &mut self,
        &Action { time: time_ns, cpu, actor, subject, .. }: &Action,
        cpus: Option<(u32, u32)>,
        threads: &Threads<'_>,
    ) {
        let (thread, by) = ((&threads[subject]).into(), actor.map(|it| (&threads[it]).into()));
        self.lines.json(&match cpus {
            Some((from, to)) => Line::Migration { time_ns, cpu, thread, by, from, to },
            None => Line::Wakeup { time_ns, cpu, thread, by },
        });
    }

    pub(super) fn write_json_summary(&mut self, scheduler: &Scheduler<'_>) {
        let describe_cpu = |cpu| {
            let stacks = self.sums.idle(cpu).map(|idle| idle.stacks()).unwrap_or_default();
            let stacks = stacks.iter().map(|(functions, time, count)| {
                json!({"stack": functions, "idle_ns": time, "count": count})
            });
            let idle = self.idle_time(cpu, scheduler).unwrap_or(self.sums.duration());
            json!({"cpu": cpu, "idle_ns": idle, "idle_stacks": Value::from_iter(stacks)})
        };
        let options = self.options;
        let has_all = options.selection.has_all_threads() && options.priorities.is_empty();
        let threads = self.sums.threads(&scheduler.threads);
        let summary = json!({
            "type": "summary",
            "threads": Value::from_iter(threads.into_iter().map(describe_thread)),
            "cpus": has_all.then(|| Value::from_iter(self.selected_cpus().into_iter().map(describe_cpu))),
            "switches": self.sums.switches(),
            "run_ns": self.sums.run_time(),
            "duration_ns": self.sums.duration(),
            "missing_switches": scheduler.gaps.missing_switches,
            "missing_wakeups": scheduler.gaps.missing_wakeups,
        });
        self.lines.json(&summary);
    }
}

fn describe_thread((thread, sums): (&Thread, &ThreadSums)) -> Value {
    json!({
        "thread": named(thread),
        "parent": thread.parent,
        "count": sums.count,
        "run_ns": sums.runs.total,
        "min_run_ns": sums.runs.min,
        "avg_run_ns": sums.runs.mean(),
        "max_run_ns": sums.runs.max,
        "stddev_percent": sums.runs.relative_error(),
        "sleep_ns": sums.asleep,
        "iowait_ns": sums.uninterruptible,
        "preempt_ns": sums.preempted,
        "delay_ns": sums.delay,
        "migrations": sums.migrations,
    })
}
