//! `perf-cli sched timehist`.

use std::ops::RangeInclusive;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;
use perf_trace::sched::{self, TimehistOptions};

use super::source::{SourceFlags, StackFlags};
use crate::global_flags::GlobalFlags;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
#[command(mut_arg("pid", |pid| pid.help("Only these processes; add -a to record them now")))]
pub(super) struct Flags {
    /// Show only a summary of each thread and CPU
    #[arg(short, long)]
    summary: bool,
    /// Show the rows, and then the summary
    #[arg(short = 'S', long)]
    with_summary: bool,
    /// Add rows for wake-ups
    #[arg(short, long, conflicts_with = "idle_hist")]
    wakeups: bool,
    /// Add rows for moves between CPUs
    #[arg(short = 'M', long, conflicts_with = "idle_hist")]
    migrations: bool,
    /// Add a column that marks the CPU: s for a switch, i for idle time and m for a migration
    #[arg(short = 'V', long, conflicts_with = "json")]
    cpu_visual: bool,
    /// Add the thread that came next
    #[arg(short, long)]
    next: bool,
    /// Add the state in which the thread left, and sum its waits by that
    #[arg(long)]
    state: bool,
    /// Add the thread's priority
    #[arg(long)]
    show_prio: bool,
    /// Add the part of the delay that came before a migration
    #[arg(short = 'P', long)]
    pre_migrations: bool,
    /// Show only idle time, summed by the thread that ran before it
    #[arg(short = 'I', long)]
    idle_hist: bool,
    /// Write a line of JSON for each row
    #[arg(long)]
    json: bool,
    /// Show no stacks
    #[arg(long, overrides_with = "call_graph")]
    no_call_graph: bool,
    /// Show about this many functions of a stack
    #[arg(long, value_name = "N", default_value_t = 5)]
    max_stack: usize,
    /// Only threads with these priorities, such as 0,120-129
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = priorities, allow_hyphen_values = true, help_heading = "Filters")]
    prio: Vec<RangeInclusive<i32>>,
    #[command(flatten)]
    stacks: StackFlags,
    #[command(flatten)]
    pub(super) source: SourceFlags,
}

impl Flags {
    pub(super) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        let mut options = TimehistOptions::default();
        options.summary = self.summary || self.with_summary;
        options.no_rows = self.summary && !self.with_summary;
        // perf needs -M for the summary to count migrations, so that one stays allowed.
        ensure!(
            !options.no_rows
                || !(self.wakeups
                    || self.next
                    || self.cpu_visual
                    || self.show_prio
                    || self.pre_migrations),
            "-w, -n, -V, -P and --show-prio add to the rows, which -s leaves out; -S shows both"
        );
        options.wakeups = self.wakeups;
        options.migrations = self.migrations;
        options.cpu_marks = self.cpu_visual;
        options.next = self.next;
        options.state = self.state;
        options.priority = self.show_prio;
        options.pre_migration = self.pre_migrations;
        options.idle_only = self.idle_hist;
        options.json = self.json;
        options.max_stack = if self.no_call_graph { 0 } else { self.max_stack };
        options.priorities = self.prio;
        self.source.filters_by_default = true;
        self.source.show(Some(&self.stacks), self.json, global, |session, selection| {
            options.selection = selection;
            Ok(sched::write_timehist(session, &options, TextOutput::paged(global)?)?)
        })
    }
}

/// Threads with deadlines have the priority -1.
fn priorities(text: &str) -> Result<RangeInclusive<i32>, &'static str> {
    let number = |text: &str| text.trim().parse::<i32>().ok();
    let range = number(text).map(|only| only..=only).or_else(|| {
        let (first, last) = text.rsplit_once('-')?;
        Some(number(first)?..=number(last)?)
    });
    range.filter(|range| !range.is_empty()).ok_or("write numbers and ranges, as in 0,120-129")
}
