//! The flags with which perf's users tune its recorder.

use std::num::NonZeroU32;

use anyhow::Context;
use clap::{Args, ValueEnum};
use perf_record::Options;

use crate::sys;

/// As many as `--aio` allows.
const QUEUED_WRITES: usize = 4;

#[derive(Debug, Args)]
#[command(next_help_heading = "Tuning")]
pub(super) struct TuningFlags {
    /// Drain the buffers at this real-time priority, from 1 to 99
    #[arg(short, long, value_name = "PRIORITY", value_parser = clap::value_parser!(u8).range(0..=99))]
    pub(super) realtime: Option<u8>,
    /// Write on a thread of its own. Whatever the layout, as in --threads=cpu, the result is one file
    #[arg(long, value_name = "LAYOUT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "cpu", ignore_case = true)]
    threads: Option<Layout>,
    /// Pass each sample on within a millisecond or so, for a reader of the pipe, unless it must be unwound
    #[arg(long)]
    no_buffering: bool,
    /// Changes nothing: which CPU drains a buffer has no effect on the recording
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = ["sys", "node", "cpu"])]
    affinity: Option<String>,
    /// Changes nothing: the buffers are drained in rounds, and written in large blocks
    #[arg(long, value_name = "SIZE")]
    mmap_flush: Option<String>,
    /// Changes nothing: a process's mappings are always read to their end
    #[arg(long, value_name = "MS")]
    proc_map_timeout: Option<u32>,
    /// Changes nothing: the same processes are described with any number of threads
    #[arg(long, value_name = "N")]
    num_thread_synthesize: Option<NonZeroU32>,
    /// Changes nothing: each file has the mappings that its samples need, also with --overwrite
    #[arg(long)]
    tail_synthesize: bool,
    /// Changes nothing: the header always has the times of the first and last samples
    #[arg(long)]
    timestamp_boundary: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Layout {
    Cpu,
    Core,
    Package,
    Numa,
}

impl TuningFlags {
    pub(super) fn apply(&self, options: &mut Options) {
        options.no_buffering = self.no_buffering;
        if self.threads.is_some() && options.output.queued_writes == 0 {
            options.output.queued_writes = QUEUED_WRITES;
        }
    }
}

/// Gives this thread its priority, which the workload does not inherit.
pub(crate) fn set_priority(realtime: Option<u8>) -> anyhow::Result<()> {
    let Some(priority @ 1..) = realtime else { return Ok(()) };
    sys::run_in_real_time(priority).with_context(|| {
        format!(
            "cannot take the real-time priority {priority}, which needs root or \
                 `ulimit -r {priority}`, and a cgroup that allows it; or leave out --realtime"
        )
    })
}
