//! The summary as perf's text.

use std::io::Write;

use super::Timehist;
use super::sums::ThreadSums;
use crate::sched::scheduler::Scheduler;
use crate::sched::text::Milliseconds;
use crate::sched::threads::Thread;

/// The title, the columns after the parent, and their units.
const RUN_HEADING: [&str; 3] = [
    "Runtime summary",
    " sched-in     run-time    min-run     avg-run     max-run  stddev  migrations",
    "  (count)       (msec)     (msec)      (msec)      (msec)       %",
];
const WAIT_HEADING: [&str; 3] = [
    "Wait-time summary",
    " sched-in     run-time      sleep      iowait     preempt       delay",
    "  (count)       (msec)     (msec)      (msec)      (msec)       (msec)",
];
const IDLE_HEADING: [&str; 3] = [
    "Idle-time summary",
    "sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  migrations",
    RUN_HEADING[2],
];

impl<W: Write> Timehist<'_, W> {
    pub(super) fn write_summary(&mut self, scheduler: &Scheduler<'_>) {
        let (options, width) = (self.options, self.name_width);
        let shows_waits = options.state && !options.idle_only;
        let [title, columns, units] = if options.idle_only {
            IDLE_HEADING
        } else if shows_waits {
            WAIT_HEADING
        } else {
            RUN_HEADING
        };
        self.lines.format(format_args!(
            "\n{title}\n{:>width$}  parent  {columns}\n{:width$}          {units}\n{}\n",
            "comm",
            "",
            "-".repeat(117)
        ));
        let threads = self.sums.threads(&scheduler.threads);
        for &(thread, sums) in &threads {
            self.lines.push(&thread_row(thread, width, sums, shows_waits));
        }
        let thread_count = threads.len();
        if thread_count == 0 {
            self.lines.push("<no still running tasks>\n");
        }
        // The rest is about the whole machine.
        if !options.selection.has_all_threads() || !options.priorities.is_empty() {
            return;
        }
        self.write_idle_times(scheduler);
        if options.idle_only && self.wants_stacks {
            self.write_idle_stacks();
        }
        self.lines.format(format_args!(
            "\n    Total number of unique tasks: {thread_count}\n\
             Total number of context switches: {}\n           \
             Total run time (msec): {:>6} \n    \
             Total scheduling time (msec): {:>6}  (x {})\n",
            self.sums.switches(),
            Milliseconds(self.sums.run_time()),
            Milliseconds(self.sums.duration()),
            self.cpu_count,
        ));
    }

    pub(super) fn selected_cpus(&self) -> Vec<u32> {
        (0..self.cpu_count).filter(|&cpu| self.options.selection.has_cpu(cpu)).collect()
    }

    /// `None` if the CPU has shown no sign of work.
    pub(super) fn idle_time(&self, cpu: u32, scheduler: &Scheduler<'_>) -> Option<u64> {
        self.sums.idle(cpu).map(|idle| idle.time).or(scheduler.has_had_work(cpu).then_some(0))
    }

    fn write_idle_times(&mut self, scheduler: &Scheduler<'_>) {
        self.lines.push("\nIdle stats:\n");
        for cpu in self.selected_cpus() {
            let Some(time) = self.idle_time(cpu, scheduler) else {
                self.lines.format(format_args!("    CPU {cpu:>2} idle entire time window\n"));
                continue;
            };
            let percent = 100.0 * time as f64 / self.sums.duration().max(1) as f64;
            let time = Milliseconds(time);
            self.lines.format(format_args!(
                "    CPU {cpu:>2} idle for {time:>10}  msec  ({percent:>6.2}%)\n"
            ));
        }
    }

    fn write_idle_stacks(&mut self) {
        self.lines.push("\nIdle stats by callchain:\n");
        for cpu in self.selected_cpus() {
            let Some(idle) = self.sums.idle(cpu).filter(|idle| idle.time > 0) else { continue };
            self.lines.format(format_args!(
                "  CPU {cpu:>2}:{:>10}  msec\n  Idle time (msec)     Count  Callchains\n  \
                 ----------------  --------  {}\n",
                Milliseconds(idle.time),
                "-".repeat(50),
            ));
            for (functions, time, count) in idle.stacks() {
                let (time, functions) = (Milliseconds(time), functions.join(" <- "));
                self.lines.format(format_args!("  {time:>16}  {count:>8}  {functions}\n"));
            }
            self.lines.push("\n");
        }
    }
}

fn thread_row(thread: &Thread, width: usize, sums: &ThreadSums, shows_waits: bool) -> String {
    let runs = &sums.runs;
    let (times, rest) = if shows_waits {
        let delay = Milliseconds(sums.delay);
        ([sums.asleep, sums.uninterruptible, sums.preempted], format!(" {delay:>11} "))
    } else {
        let rest = format!(" {:>7.2} {:>7}", runs.relative_error(), sums.migrations);
        ([runs.min, runs.mean(), runs.max], rest)
    };
    let [first, second, third] = times.map(Milliseconds);
    format!(
        "{}{}   {:>5}  {:>9} {:>12} {first:>10} {second:>11} {third:>11}{rest}\n",
        " ".repeat(width.saturating_sub(thread.label.len())),
        thread.label,
        thread.parent.unwrap_or(-1),
        sums.count,
        Milliseconds(runs.total),
    )
}
