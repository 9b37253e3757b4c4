//! `perf-cli lock record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::{ArgAction, Args};
use event_spec::CallGraph;
use perf_events::Host;
use perf_record::{BufferSize, Options};
use perf_trace::lock::LockScope;

use super::flags::{CommonFlags, WHY_NOT_SOME_CPUS};
use super::scopes::{keep_up_with_busy_locks, scope, with_remedy};
use crate::commands::record::run_plan;
use crate::global_flags::GlobalFlags;
use crate::messages;
use crate::target_flags::TargetFlags;

#[derive(Debug, Args)]
pub(super) struct RecordFlags {
    /// The program to run, and its arguments. The recording ends when it does
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    workload: Vec<OsString>,
    /// Record the waits for programs' own locks, instead of the kernel's
    #[arg(long)]
    user: bool,
    /// The file to write, or - for standard output [default: perf.data]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Record stacks (the default)
    #[arg(short = 'g')]
    _call_chains: bool,
    /// Record stacks by unwind[,BYTES], dwarf[,BYTES] or fp[,FRAMES] [default: unwind,16384]
    #[arg(long, value_name = "METHOD")]
    call_graph: Option<CallGraph>,
    /// Compress with zstd, at a level from 1 to 22 written as in -z3
    #[arg(short = 'z', long, value_name = "LEVEL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1")]
    compression_level: Option<u32>,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE")]
    mmap_pages: Option<BufferSize>,
    /// Do not copy the programs into the build-ID cache
    #[arg(short = 'N', long)]
    no_buildid_cache: bool,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    /// Show the events as they were opened
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    target: TargetFlags,
}

impl RecordFlags {
    pub(super) fn run(
        self,
        earlier: &CommonFlags,
        global: &GlobalFlags,
    ) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose.max(earlier.verbose), self.quiet || earlier.quiet);
        ensure!(
            !earlier.are_for_reading(),
            "only -q and -v can come before `record`; name the file to write with -o after it"
        );
        let mut options = Options::default();
        self.target.apply(&mut options, !self.workload.is_empty());
        ensure!(options.cpus.is_none(), WHY_NOT_SOME_CPUS);
        options.call_graph = self.call_graph.unwrap_or(LockScope::WHOLE_STACKS);
        options.compression = self.compression_level.filter(|&level| level != 0);
        options.buffer_size = self.mmap_pages;
        if !self.no_buildid_cache {
            options.build_id_dir = global.build_id_dir_or_default();
        }
        options.command_line =
            std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        let scope = scope(self.user);
        let plan =
            scope.plan(options, Host::detect()?).map_err(|error| with_remedy(error, scope))?;
        keep_up_with_busy_locks();
        run_plan(plan, self.output.as_deref(), &self.workload, &[], global)
    }
}
