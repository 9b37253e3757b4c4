//! What to record, and what each sample holds.

use std::path::PathBuf;
use std::time::Duration;

use event_spec::{CallGraph, Rate};
use perf_events::CpuList;
use perfdata_format::{AttrFlags, BranchSampleType, ReadFormat, SampleType};

use crate::{
    BufferSize, Clock, Control, OutputOptions, RegisterSet, Schedule, Snapshots, Synthesis,
};

/// Whose events to record. With any target, a workload's end also ends the recording.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The workload, from its `exec` on.
    #[default]
    Workload,
    /// All threads of running processes.
    Processes(Vec<u32>),
    /// Single running threads.
    Threads(Vec<u32>),
    /// Everything that runs.
    System,
}

/// The settings of a recording. The default samples a workload 4,000 times a second.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whose events to record.
    pub target: Target,
    /// Record only on these CPUs.
    pub cpus: Option<CpuList>,
    /// How often to sample. Without it, tracepoints and breakpoints record every hit.
    pub rate: Option<Rate>,
    /// Refuse a frequency above the kernel's limit, instead of lowering it.
    pub strict_frequency: bool,
    /// Take no samples, only the records of processes and their mappings.
    pub no_samples: bool,
    /// How to record call chains.
    pub call_graph: CallGraph,
    /// With [`CallGraph::Unwind`], reads no frames from Python, Java and Go, and leaves Node.js and
    /// .NET as they are.
    pub no_runtime_stacks: bool,
    /// Which branches to record with each sample, if any.
    pub branches: BranchSampleType,
    /// Fields that samples hold besides the usual ones.
    pub sample_fields: SampleType,
    /// Details that counters' values come with, besides the usual ones.
    pub read_fields: ReadFormat,
    /// Settings for every event, such as `EXCLUDE_KERNEL`.
    pub event_flags: AttrFlags,
    /// Further kinds of record about processes, such as `CONTEXT_SWITCH` or `MMAP_DATA`.
    pub tracking_flags: AttrFlags,
    /// The registers of user space to record with each sample.
    pub user_registers: RegisterSet,
    /// The registers of the interrupted code to record with each sample.
    pub interrupt_registers: RegisterSet,
    /// Whether to follow new threads and children. The default is to, except for single threads.
    pub inherit: Option<bool>,
    /// Use a buffer for each thread instead of each CPU, which rules out following children.
    pub per_thread: bool,
    /// Leave out the records of eBPF programs: their loading, symbols and metadata.
    pub no_bpf_events: bool,
    /// Passes over those of the target's processes that have ended, as long as one is left.
    #[doc(hidden)]
    pub skips_ended_targets: bool,
    /// Loads an eBPF object even if its `buildid` section names another kernel.
    pub ignore_bpf_build_id: bool,
    /// Identify mapped files by inode instead of by build ID.
    pub no_build_ids: bool,
    /// The build-ID cache, which gets a copy of each file that samples touch. Nothing is copied
    /// without it.
    pub build_id_dir: Option<PathBuf>,
    /// Copies every mapped program and library there, sampled or not.
    pub keeps_unsampled_files: bool,
    /// Drains the buffers every millisecond, for a reader that waits for each sample. Stacks that are
    /// unwound while recording, and waits, still take their twentieth of a second.
    pub no_buffering: bool,
    /// The clock of the timestamps. The default is `CLOCK_MONOTONIC`.
    pub clock: Option<Clock>,
    /// When to sample.
    pub schedule: Schedule,
    /// Where another program says when to sample.
    pub control: Option<Control>,
    /// Also records the time that threads spend off the CPU, with their stacks.
    pub off_cpu: bool,
    /// Waits that are shorter than this are added up by stack, and written at the end.
    pub off_cpu_threshold: Duration,
    /// With `off_cpu`, a wait also has the stack from which it was ended. That costs a sample for
    /// each wake-up that a recorded thread makes.
    pub waker_stacks: bool,
    /// The field that a view will weigh the samples by. If no event has it, nothing is recorded.
    #[doc(hidden)]
    pub weight_field: Option<String>,
    /// What to say of the threads and cgroups that are there before the recording.
    pub synthesis: Synthesis,
    /// How much to write, and into how many files.
    pub output: OutputOptions,
    /// The size of each ring buffer. The default suits the events and the user's allowance.
    pub buffer_size: Option<BufferSize>,
    /// The size of each buffer for a hardware trace.
    #[doc(hidden)]
    pub trace_buffer_size: Option<BufferSize>,
    /// Stores a hardware trace only when [asked to](crate::Recorder::switch_when_readable).
    #[doc(hidden)]
    pub snapshots: Option<Snapshots>,
    /// The zstd level, from 1 to 22.
    pub compression: Option<u32>,
    /// The recorder's own arguments, to keep in the header.
    pub command_line: Vec<String>,
}

impl From<&Target> for event_targets::Target {
    fn from(target: &Target) -> Self {
        match target {
            Target::Workload => Self::Workload,
            Target::Processes(pids) => Self::Processes(pids.clone()),
            Target::Threads(tids) => Self::Threads(tids.clone()),
            Target::System => Self::System,
        }
    }
}

/// The part that counting has in common with recording.
impl From<&Options> for event_targets::Options {
    fn from(options: &Options) -> Self {
        let mut shared = Self::default();
        shared.target = (&options.target).into();
        shared.cpus.clone_from(&options.cpus);
        shared.inherit = options.inherit;
        shared.event_flags = options.event_flags;
        shared.skips_ended_targets = options.skips_ended_targets;
        shared.ignore_bpf_build_id = options.ignore_bpf_build_id;
        shared.schedule = options.schedule.0.clone();
        shared.control = options.control.clone().map(|control| control.0);
        shared
    }
}
