//! A row for each time that a thread leaves a CPU, and the sums of those.

mod json;
mod rows;
mod summary;
mod sums;

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;

use perf_session::{Session, Stack, StackFrame, Summary};

use self::sums::Sums;
use super::events::{has_event, has_stacks_at};
use super::follower::{Action, Loss, MAX_CPUS, Switch, View, check, follow};
use super::scheduler::Scheduler;
use super::stay::{Figure, Wait};
use super::text::Lines;
use super::threads::{ThreadId, entry};
use super::{Error, Selection};

/// Every stack begins with these, so they say nothing.
const SCHEDULER_FUNCTIONS: [&[u8]; 3] = [b"schedule", b"__schedule", b"preempt_schedule"];

/// What [`write_timehist`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TimehistOptions {
    /// A stay on a CPU is cut to the selected time. Wake-ups and migrations are shown on every CPU.
    pub selection: Selection,
    /// Only threads with these priorities, as the kernel numbers them.
    pub priorities: Vec<RangeInclusive<i32>>,
    /// Shows only idle time, and sums it by the thread and the stack that ran before it.
    pub idle_only: bool,
    /// Leaves the rows out.
    pub no_rows: bool,
    /// Ends with the sums of each thread and CPU.
    pub summary: bool,
    /// Adds rows for wake-ups.
    pub wakeups: bool,
    /// Adds rows for migrations.
    pub migrations: bool,
    /// Adds a column that marks the CPU.
    pub cpu_marks: bool,
    /// Adds a column for the priority.
    pub priority: bool,
    /// Adds a column for the part of the delay before a migration.
    pub pre_migration: bool,
    /// Adds a column for the state in which the thread left, and sums its waits by that.
    pub state: bool,
    /// Adds a column for the thread that came next.
    pub next: bool,
    /// Shows about this many functions of the stack with which the thread left, if that was recorded.
    pub max_stack: usize,
    /// Writes a JSON object on a line for each row, with all its columns, and one for the summary.
    pub json: bool,
}

/// Writes the rows and the summary of `perf sched timehist`.
pub fn write_timehist(
    session: Session,
    options: &TimehistOptions,
    out: impl Write + Send,
) -> Result<Summary, Error> {
    let recording = session.recording().clone();
    check(&recording)?;
    let has_migrations = has_event(&recording, "sched_migrate_task");
    if !has_migrations && (options.migrations || options.pre_migration) {
        log::warn!("the recording has no migrations (sched:sched_migrate_task)");
    }
    let cpus = recording.metadata.features.cpu_count.as_ref();
    let mut timehist = Timehist {
        options,
        lines: Lines::new(out),
        cpu_count: cpus.map_or(0, |cpus| cpus.online.min(MAX_CPUS)),
        wants_stacks: options.max_stack > 0
            && has_stacks_at(&recording, "sched_switch")
            && if options.idle_only { options.summary } else { !options.no_rows },
        name_width: rows::NAME_WIDTH,
        before_idle: Vec::new(),
        sums: Sums::default(),
    };
    if !options.no_rows && !options.json {
        timehist.write_heading();
    }
    let ending = follow(session, &options.selection, &mut timehist);
    if let Some(ending) = ending.as_ref().ok().filter(|_| options.summary) {
        timehist.cpu_count = timehist.cpu_count.max(ending.scheduler.cpu_count());
        if options.json {
            timehist.write_json_summary(&ending.scheduler);
        } else {
            timehist.write_summary(&ending.scheduler);
        }
    }
    // The rows before a fault in the recording are good.
    let written = timehist.lines.write_all();
    let summary = ending?.summary;
    written.map(|()| summary).map_err(Error::output)
}

struct Timehist<'s, W> {
    options: &'s TimehistOptions,
    lines: Lines<W>,
    cpu_count: u32,
    name_width: usize,
    wants_stacks: bool,
    /// By CPU, the thread that last left it idle, with its stack.
    before_idle: Vec<Option<(ThreadId, Arc<Stack>)>>,
    sums: Sums,
}

/// A stay that has ended.
struct Row<'a> {
    switch: &'a Switch<'a>,
    /// Its end, or that of the selected time.
    time: u64,
    run: Figure,
    stack: Option<&'a Stack>,
}

impl<W: Write> Timehist<'_, W> {
    #[inline]
    fn has_priority(&self, priority: i32) -> bool {
        let wanted = &self.options.priorities;
        wanted.is_empty() || wanted.iter().any(|range| range.contains(&priority))
    }

    /// Whether either thread is selected.
    fn shows(&self, action: &Action, scheduler: &Scheduler<'_>) -> bool {
        let is_selected = |thread, priority: Option<i32>| {
            scheduler.threads[thread].is_selected
                && priority.map_or(self.options.priorities.is_empty(), |it| self.has_priority(it))
        };
        let priority_of = |thread| scheduler.whereabouts(thread)?.priority;
        !self.options.no_rows
            && self.options.selection.has_time(action.time)
            && (is_selected(action.subject, Some(action.priority))
                || action.actor.is_some_and(|actor| is_selected(actor, priority_of(actor))))
    }

    #[inline]
    fn add_row(&mut self, row: &Row<'_>, scheduler: &Scheduler<'_>) {
        match self.options {
            TimehistOptions { no_rows: true, .. } => {}
            TimehistOptions { json: true, .. } => self.write_json_row(row, &scheduler.threads),
            _ => self.write_row(row, &scheduler.threads),
        }
    }

    /// Credits idle time to the thread that ran before it.
    fn add_idle_row(&mut self, row: &Row<'_>, scheduler: &Scheduler<'_>) {
        let cpu = row.switch.cpu;
        let before = entry(&mut self.before_idle, cpu).take();
        self.sums.add_idle(cpu, row.run);
        let Some(((thread, stack), run)) = before.zip(row.run.known()) else { return };
        if self.options.summary {
            self.sums.add_stay(thread, row.run, &Wait::default());
            if self.wants_stacks {
                let frames = shown_frames(&stack, self.options.max_stack);
                self.sums.add_idle_stack(cpu, frames.map(rows::function_name).collect(), run);
            }
        }
        self.add_row(row, scheduler);
    }
}

impl<W: Write + Send> View for Timehist<'_, W> {
    fn wants_stacks(&self) -> bool {
        self.wants_stacks
    }

    #[inline]
    fn switch(&mut self, switch: &Switch<'_>, scheduler: &Scheduler<'_>) {
        let (&Switch { time, cpu, ended, .. }, options) = (switch, self.options);
        let thread = &scheduler.threads[ended.thread];
        if options.idle_only && !thread.is_idle() {
            let goes_idle = scheduler.threads[switch.begun.thread].is_idle();
            let before = (goes_idle && thread.is_selected && self.has_priority(switch.priority))
                .then(|| (ended.thread, Arc::clone(switch.stack)));
            *entry(&mut self.before_idle, cpu) = before;
        }
        let since = ended.since.known();
        let Some((start, time)) = options.selection.clip(since.unwrap_or(time), time) else {
            return;
        };
        self.sums.note_time(time);
        if !options.selection.has_cpu(cpu) {
            return;
        }
        let run = since.map_or(ended.since, |_| Figure::Known(start).until(time));
        let stack = (self.wants_stacks && !thread.is_idle()).then_some(&**switch.stack);
        let row = Row { switch, time, run, stack };
        if options.idle_only {
            if thread.is_idle() {
                self.add_idle_row(&row, scheduler);
            }
        } else if thread.is_selected && self.has_priority(switch.priority) {
            if thread.is_idle() {
                self.sums.add_idle(cpu, run);
            } else if options.summary {
                self.sums.add_stay(ended.thread, run, &ended.wait);
            }
            self.add_row(&row, scheduler);
        }
    }

    #[inline]
    fn wakeup(&mut self, wakeup: &Action, scheduler: &Scheduler<'_>) {
        if !self.options.wakeups || !self.shows(wakeup, scheduler) {
            return;
        }
        if self.options.json {
            self.write_json_action(wakeup, None, &scheduler.threads);
        } else {
            self.write_wakeup(wakeup, &scheduler.threads);
        }
    }

    fn migration(&mut self, migration: &Action, cpus: (u32, u32), scheduler: &Scheduler<'_>) {
        if self.options.selection.has_time(migration.time) {
            self.sums.add_migration(migration.subject);
        }
        if !self.options.migrations || !self.shows(migration, scheduler) {
            return;
        }
        if self.options.json {
            self.write_json_action(migration, Some(cpus), &scheduler.threads);
        } else {
            self.write_migration(migration, cpus, &scheduler.threads);
        }
    }

    fn loss(&mut self, loss: &Loss) {
        if !self.options.no_rows && self.options.selection.has_time(loss.time) {
            self.lines.loss(loss, self.options.json);
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lines.write_some()
    }
}

/// perf allows two more frames for the scheduler's own, whether or not there are that many.
fn shown_frames(stack: &Stack, max_stack: usize) -> impl Iterator<Item = &StackFrame> {
    let mut left = max_stack.saturating_add(2);
    let is_within_limit = move |frame: &&StackFrame| {
        let has_room = left > 0;
        left = left.saturating_sub(usize::from(!frame.is_inlined));
        has_room
    };
    let says_something = |frame: &&StackFrame| {
        !frame.function.as_deref().is_some_and(|name| SCHEDULER_FUNCTIONS.contains(&name))
    };
    stack.frames.iter().map(|frame| &**frame).take_while(is_within_limit).filter(says_something)
}
