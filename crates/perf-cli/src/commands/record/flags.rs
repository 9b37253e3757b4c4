//! The flags of `record`, and the options that they stand for.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use event_spec::{CallGraph, Rate, parse_branch_filter};
use perf_events::Host;
use perf_record::{
    ByteSize, Clock, Control, Options, OutputOptions, RegisterSet, Schedule, Snapshots, Switching,
    Synthesis,
};
use perfdata_format::{AttrFlags, BranchSampleType, ReadFormat, SampleType};

use super::buffer_sizes::BufferSizes;
use super::caching::CachingFlags;
use super::tuning::TuningFlags;
use crate::event_flags::{EXCLUDE_PERF, EventFlags};
use crate::global_flags::GlobalFlags;
use crate::sampling_flags::Frequency;
use crate::target_flags::{TargetFlags, user_id};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The program to run, and its arguments. The recording ends when it does
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(super) workload: Vec<OsString>,
    /// The file to write, or - for standard output [default: perf.data]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Compress with zstd, at a level from 1 to 22 written as in -z3
    #[arg(short = 'z', long, value_name = "LEVEL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1")]
    compression_level: Option<u32>,
    /// The size of each buffer, in pages or with B, K, M or G; after a comma, that of a hardware trace's
    #[arg(short, long, value_name = "SIZE")]
    mmap_pages: Option<BufferSizes>,
    /// Keep only the latest hardware trace, and store it on SIGUSR2; -Se also at the end, and -S64K only so much
    #[arg(short = 'S', long, value_name = "OPTIONS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "")]
    snapshot: Option<Snapshots>,
    /// Identify mapped files by inode, not by build ID
    #[arg(short = 'B', long, alias = "no-buildid-mmap")]
    no_buildid: bool,
    /// Put build IDs in mapping records (the default)
    #[arg(long, overrides_with = "no_buildid")]
    buildid_mmap: bool,
    /// Copy every mapped program and library into the build-ID cache, sampled or not
    #[arg(long, conflicts_with_all = ["no_buildid", "no_buildid_cache"])]
    buildid_all: bool,
    /// Do not copy the sampled files into the build-ID cache
    #[arg(short = 'N', long)]
    no_buildid_cache: bool,
    /// Write a folder that also has the running kernel's symbols and code, for perf's annotate
    #[arg(long, conflicts_with_all = ["switch_output", "switch_output_event", "overwrite", "timestamp_filename"])]
    pub(super) kcore: bool,
    /// Show what would be opened, and record nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Print only errors
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Show the events as they were opened, and each refusal on the way
    #[arg(short, long, action = ArgAction::Count)]
    pub(crate) verbose: u8,

    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    pub(crate) events: EventFlags,
    /// Leave out the recorder's own hits of the events before it
    #[arg(id = EXCLUDE_PERF, long = "exclude-perf", num_args = 0, default_missing_value = "", help_heading = "Events")]
    _exclude_perf: Vec<String>,
    #[command(flatten)]
    target: TargetFlags,
    /// Only this user's threads, by name or number; of the whole system, unless -p or -t is given
    #[arg(short, long, value_name = "USER", value_parser = user_id, conflicts_with = "off_cpu", help_heading = "Target")]
    pub(super) uid: Option<u32>,
    /// Use a buffer for each thread, and follow no children
    #[arg(long)]
    per_thread: bool,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    contents: ContentFlags,
    #[command(flatten)]
    pub(super) tuning: TuningFlags,
    #[command(flatten)]
    pub(super) caching: CachingFlags,
    /// Begin a new file when one of these events happens, which are not recorded
    #[arg(long, value_name = "EVENT,...", help_heading = "Long recordings")]
    pub(super) switch_output_event: Vec<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Long recordings")]
struct FileFlags {
    /// Begin a new file on SIGUSR2, and also at a size or after a time, as in =100M, =30s or =100M,30s
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "signal")]
    switch_output: Option<Switching>,
    /// Keep only so many of those files
    #[arg(long, value_name = "N")]
    switch_max_files: Option<NonZeroUsize>,
    /// Keep only the latest samples, as many as fill -m, and write them on SIGUSR2 and at the end
    #[arg(long)]
    overwrite: bool,
    /// Stop once this much has been written, as in 100M
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Add the time to the file's name
    #[arg(long)]
    timestamp_filename: bool,
    /// Write on another thread, with 1 to 4 blocks for each CPU on their way, as in --aio=4
    #[arg(long, value_name = "BLOCKS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1", value_parser = clap::value_parser!(u8).range(1..=4))]
    aio: Option<u8>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Sampling")]
struct SamplingFlags {
    /// Samples a second, or max [default: 4000]
    #[arg(short = 'F', long, conflicts_with = "count")]
    freq: Option<Frequency>,
    /// Refuse a frequency above the kernel's limit
    #[arg(long)]
    strict_freq: bool,
    /// Take a sample once in this many events
    #[arg(short, long)]
    count: Option<u64>,
    /// Take no samples
    #[arg(short, long)]
    no_samples: bool,
    /// Wait this long before sampling, or sample within ranges such as 10-20,30-40
    #[arg(short = 'D', long, value_name = "MS", allow_negative_numbers = true)]
    delay: Option<Schedule>,
    /// Take the commands enable, disable, snapshot, ping and stop from fifo:PATH[,ACKS] or fd:N[,ACKS]
    #[arg(long, value_name = "PIPES")]
    control: Option<Control>,
    /// Also record the time that threads spend blocked or waiting for a CPU, with their stacks
    #[arg(long)]
    off_cpu: bool,
    /// Add up the waits that are shorter than this, by stack, for a smaller file
    #[arg(long, value_name = "MS", requires = "off_cpu")]
    off_cpu_thresh: Option<u64>,
    /// Also record the stack that ends each wait, at the cost of a sample for each wake-up
    #[arg(long, requires = "off_cpu")]
    wakers: bool,
    /// Sample only user space
    #[arg(long, conflicts_with = "all_kernel")]
    all_user: bool,
    /// Sample only the kernel
    #[arg(long)]
    all_kernel: bool,
    /// The clock of the timestamps [default: monotonic]
    #[arg(short = 'k', long)]
    clockid: Option<Clock>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Contents")]
struct ContentFlags {
    /// Record call chains, by frame pointers unless --call-graph says otherwise
    #[arg(short = 'g')]
    call_chains: bool,
    /// Record call chains by fp[,FRAMES], dwarf[,BYTES], unwind[,BYTES] or lbr
    #[arg(long, value_name = "METHOD")]
    call_graph: Option<CallGraph>,
    /// Keep only the kernel's part of call chains
    #[arg(long, conflicts_with = "user_callchains")]
    kernel_callchains: bool,
    /// Keep only the user part of call chains
    #[arg(long)]
    user_callchains: bool,
    /// Record the latest taken branches
    #[arg(short, long, conflicts_with = "branch_filter")]
    branch_any: bool,
    /// Record the latest branches of some kinds, as in any_call,u
    #[arg(short = 'j', long, value_name = "KINDS", value_parser = parse_branch_filter)]
    branch_filter: Option<BranchSampleType>,
    /// Record the interrupted code's registers: all, or some as in -Iax,bx (-I? lists them)
    #[arg(short = 'I', long, value_name = "NAMES", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all")]
    intr_regs: Option<RegisterSet>,
    /// Record the registers of user space
    #[arg(long, value_name = "NAMES", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all")]
    user_regs: Option<RegisterSet>,
    /// Record data addresses; implies --sample-mem-info and --data-mmap
    #[arg(short, long)]
    data: bool,
    /// Record where in the memory hierarchy data came from
    #[arg(long)]
    sample_mem_info: bool,
    /// Record mappings of data as well as of code
    #[arg(long)]
    data_mmap: bool,
    /// Record physical data addresses
    #[arg(long)]
    phys_data: bool,
    /// Record the size of the data's page
    #[arg(long)]
    data_page_size: bool,
    /// Record the size of the code's page
    #[arg(long)]
    code_page_size: bool,
    /// Record the cost of each sampled operation
    #[arg(short = 'W', long)]
    weight: bool,
    /// Record why transactions aborted
    #[arg(long)]
    transaction: bool,
    /// Record times (the default)
    #[arg(short = 'T', long)]
    timestamp: bool,
    /// Record periods, also with -c
    #[arg(short = 'P', long)]
    period: bool,
    /// Record each sample's raw data
    #[arg(short = 'R', long)]
    raw_samples: bool,
    /// Record each sample's CPU
    #[arg(long)]
    sample_cpu: bool,
    /// Record each sample's event ID at a fixed place
    #[arg(long)]
    sample_identifier: bool,
    /// Record each thread's counts when it ends
    #[arg(short, long)]
    stat: bool,
    /// Record the enabled and running times of :S events
    #[arg(long)]
    running_time: bool,
    /// Record context switches
    #[arg(long)]
    switch_events: bool,
    /// The same, for `report --latency`
    #[arg(long)]
    latency: bool,
    /// Record the namespaces of threads
    #[arg(long)]
    namespaces: bool,
    /// Record each sample's cgroup, and the names of all cgroups
    #[arg(long)]
    all_cgroups: bool,
    /// What to record of what is there already: all, no, or some of task, mmap and cgroup
    #[arg(long, value_name = "KINDS")]
    synth: Option<Synthesis>,
    /// Do not record eBPF programs: their loading, symbols and metadata
    #[arg(long)]
    no_bpf_event: bool,
    /// With --call-graph unwind, read no frames from Python, Java and Go, and leave Node.js and .NET as they are
    #[arg(long)]
    no_runtime_stacks: bool,
    /// Load an eBPF object even if its buildid section names another kernel
    #[arg(long)]
    ignore_bpf_buildid: bool,
}

impl Flags {
    pub(super) fn options(&self, host: &Host, global: &GlobalFlags) -> Options {
        let mut options = Options::default();
        options.compression = self.compression_level.filter(|&level| level != 0);
        let sizes = self.mmap_pages.unwrap_or_default();
        (options.buffer_size, options.trace_buffer_size) = (sizes.records, sizes.trace);
        options.snapshots = self.snapshot;
        options.no_build_ids = self.no_buildid;
        if !self.no_buildid_cache {
            options.build_id_dir = global.build_id_dir_or_default();
        }
        options.command_line =
            std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        self.target.apply(&mut options, !self.workload.is_empty() && self.uid.is_none());
        options.per_thread = self.per_thread;
        self.files.apply(&mut options.output);
        if !self.switch_output_event.is_empty() {
            options.output.switching.get_or_insert(Switching::OnRequest);
        }
        options.keeps_unsampled_files = self.buildid_all;
        self.tuning.apply(&mut options);
        self.sampling.apply(&mut options, host);
        self.contents.apply(&mut options);
        options
    }
}

impl FileFlags {
    fn apply(&self, options: &mut OutputOptions) {
        options.switching = self.switch_output;
        options.max_files = self.switch_max_files;
        options.overwrite = self.overwrite;
        options.max_size = self.max_size;
        options.timestamp_name = self.timestamp_filename;
        options.queued_writes = self.aio.unwrap_or(0).into();
    }
}

impl SamplingFlags {
    fn apply(&self, options: &mut Options, host: &Host) {
        options.rate =
            self.freq.map(|frequency| frequency.rate(host)).or(self.count.map(Rate::Period));
        options.strict_frequency = self.strict_freq;
        options.no_samples = self.no_samples;
        options.schedule = self.delay.clone().unwrap_or_default();
        options.control.clone_from(&self.control);
        options.off_cpu = self.off_cpu;
        options.waker_stacks = self.wakers;
        options.off_cpu_threshold = Duration::from_millis(self.off_cpu_thresh.unwrap_or(0));
        options.clock = self.clockid;
        options.event_flags.set(AttrFlags::EXCLUDE_KERNEL, self.all_user);
        options.event_flags.set(AttrFlags::EXCLUDE_USER, self.all_kernel);
    }
}

impl ContentFlags {
    fn apply(&self, options: &mut Options) {
        let by_frame_pointers = CallGraph::FramePointers { max_frames: None };
        options.call_graph =
            self.call_graph.or(self.call_chains.then_some(by_frame_pointers)).unwrap_or_default();
        options.branches = self
            .branch_filter
            .or(self.branch_any.then_some(BranchSampleType::ANY))
            .unwrap_or_default();
        options.interrupt_registers = self.intr_regs.unwrap_or_default();
        options.user_registers = self.user_regs.unwrap_or_default();
        options.synthesis = self.synth.unwrap_or_default();
        options.no_bpf_events = self.no_bpf_event;
        options.no_runtime_stacks = self.no_runtime_stacks;
        options.ignore_bpf_build_id = self.ignore_bpf_buildid;

        let fields = &mut options.sample_fields;
        fields.set(SampleType::ADDR, self.data);
        fields.set(SampleType::DATA_SRC, self.data || self.sample_mem_info);
        fields.set(SampleType::PHYS_ADDR, self.phys_data);
        fields.set(SampleType::DATA_PAGE_SIZE, self.data_page_size);
        fields.set(SampleType::CODE_PAGE_SIZE, self.code_page_size);
        fields.set(SampleType::WEIGHT, self.weight);
        fields.set(SampleType::TRANSACTION, self.transaction);
        fields.set(SampleType::CGROUP, self.all_cgroups);
        fields.set(SampleType::TIME, self.timestamp);
        fields.set(SampleType::PERIOD, self.period);
        fields.set(SampleType::RAW, self.raw_samples);
        fields.set(SampleType::CPU, self.sample_cpu || self.raw_samples);
        fields.set(SampleType::IDENTIFIER, self.sample_identifier);

        let times = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
        options.read_fields.set(times, self.stat || self.running_time);
        options.event_flags.set(AttrFlags::INHERIT_STAT, self.stat);
        options.event_flags.set(AttrFlags::EXCLUDE_CALLCHAIN_USER, self.kernel_callchains);
        options.event_flags.set(AttrFlags::EXCLUDE_CALLCHAIN_KERNEL, self.user_callchains);
        options.tracking_flags.set(AttrFlags::MMAP_DATA, self.data || self.data_mmap);
        options.tracking_flags.set(AttrFlags::CONTEXT_SWITCH, self.switch_events || self.latency);
        options.tracking_flags.set(AttrFlags::CGROUP, self.all_cgroups);
        options.tracking_flags.set(AttrFlags::NAMESPACES, self.namespaces);
    }
}
