//! The subcommands. Each turns its flags into a library's options, and makes one call.

mod agent;
mod annotate;
mod archive;
mod bpf;
mod buildid_cache;
mod buildid_list;
mod c2c;
mod check;
mod completions;
mod config;
mod data;
mod diff;
mod doctor;
mod evlist;
mod export;
mod flamegraph;
mod inject;
mod kallsyms;
mod latency;
mod list;
mod lock;
mod man;
mod mem;
mod probe;
mod record;
mod repair;
mod report;
mod sched;
mod script;
mod stat;
mod top;
mod trace;
mod version;

use std::process::ExitCode;

use clap::Subcommand;

use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Profile a program, or read a recording, and draw an interactive flame graph
    Flamegraph(Box<flamegraph::Flags>),
    /// Record a program, running processes or the whole system into perf.data
    Record(Box<record::Flags>),
    /// Print the samples of a recording, one after another
    Script(Box<script::Flags>),
    /// Show which functions the samples of a recording fell in
    Report(Box<report::Flags>),
    /// Show the same for live samples
    Top(Box<top::Flags>),
    /// Show a function's source lines and instructions with their shares
    Annotate(Box<annotate::Flags>),
    /// Compare two recordings, function by function
    Diff(Box<diff::Flags>),
    /// Write a profile for other tools: folded stacks, pprof, Firefox, Parquet and more
    Export(Box<export::Flags>),
    /// Profile the machine all the time, into a data set and to a server
    Agent(Box<agent::Flags>),
    /// Convert a recording as `perf data` does
    #[command(subcommand)]
    Data(data::Flags),
    /// Count events
    Stat(Box<stat::Flags>),
    /// Time each call of some functions
    Latency(Box<latency::Flags>),
    /// Show each system call, or their summary
    Trace(Box<trace::Flags>),
    /// Record the scheduler, and show who waited for a CPU and who had it
    Sched(Box<sched::Flags>),
    /// Show which locks were waited for, and who held them
    Lock(Box<lock::Flags>),
    /// Sample memory accesses, with their latencies and where their data came from
    Mem(Box<mem::Flags>),
    /// Find the cache lines that CPUs take from each other, as in false sharing
    C2c(Box<c2c::Flags>),
    /// List the events of a recording
    Evlist(evlist::Flags),
    /// List the files that a recording needs, with their build IDs
    BuildidList(buildid_list::Flags),
    /// Make a complete file, which perf reads too, of a cut or unfinished recording
    Repair(repair::Flags),
    /// Copy a recording, adding build IDs, JIT code or unwound stacks for other tools
    Inject(inject::Flags),
    /// Pack a recording with the files that name its samples, for another machine
    Archive(archive::Flags),
    /// List, add and remove the copies of recorded files
    BuildidCache(buildid_cache::Flags),
    /// Inspect, verify and run eBPF objects
    #[command(subcommand)]
    Bpf(bpf::Flags),
    /// List the events that -e accepts on this machine
    List(list::Flags),
    /// Add, list and remove probes on functions, lines and markers
    Probe(Box<probe::Flags>),
    /// Show where the running kernel has some symbols
    Kallsyms(kallsyms::Flags),
    /// Show and change the settings of ~/.perfconfig
    Config(config::Flags),
    /// Show what this machine and user can record, and the command that mends each lack
    Doctor,
    /// Tell whether this build has some of perf's optional features
    Check(check::Flags),
    /// Print a script that completes subcommands and flags in a shell
    Completions(completions::Flags),
    /// Write the manual pages
    Man(man::Flags),
    /// Show the version
    #[command(long_flag = "version", short_flag = 'v', short_flag_alias = 'V')]
    Version(version::Flags),
}

impl Command {
    /// `parser` describes the whole command line, for the subcommands that document it.
    pub(crate) fn run(
        self,
        global: &GlobalFlags,
        parser: fn() -> clap::Command,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(flags) => return flags.run(global),
            Self::Script(flags) => return flags.run(global),
            Self::Report(flags) => flags.run(global)?,
            Self::Flamegraph(flags) => return flags.run(global),
            Self::Top(flags) => return flags.run(global),
            Self::Annotate(flags) => flags.run(global)?,
            Self::Diff(flags) => return flags.run(global),
            Self::Export(flags) => return flags.run(global),
            Self::Agent(flags) => return flags.run(global),
            Self::Data(flags) => flags.run(global)?,
            Self::Stat(flags) => return flags.run(),
            Self::Latency(flags) => return flags.run(global),
            Self::Trace(flags) => return flags.run(global),
            Self::Sched(flags) => return flags.run(global),
            Self::Lock(flags) => return flags.run(global),
            Self::Mem(flags) => return flags.run(global, run_subcommand),
            Self::C2c(flags) => return flags.run(global, run_subcommand),
            Self::Evlist(flags) => flags.run()?,
            Self::BuildidList(flags) => flags.run()?,
            Self::Repair(flags) => flags.run()?,
            Self::Inject(flags) => flags.run(global)?,
            Self::Archive(flags) => flags.run(global)?,
            Self::BuildidCache(flags) => flags.run(global)?,
            Self::Bpf(flags) => return flags.run(),
            Self::List(flags) => flags.run(global)?,
            Self::Probe(flags) => flags.run()?,
            Self::Kallsyms(flags) => flags.run()?,
            Self::Config(flags) => flags.run()?,
            Self::Doctor => return doctor::run(),
            Self::Check(flags) => return Ok(flags.run()),
            Self::Completions(flags) => flags.run(parser())?,
            Self::Man(flags) => flags.run(parser())?,
            Self::Version(flags) => flags.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
