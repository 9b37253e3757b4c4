//! `perf-cli sched`.

mod latency;
mod map;
mod recording;
mod source;
mod timehist;
mod timeline;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::{ArgAction, Args, Subcommand};

use super::{record, script};
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;

#[derive(Debug, Args)]
#[command(infer_subcommands = true)]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Say more about what is done
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Record the scheduler on every CPU, until a command ends or Ctrl-C
    Record(Box<record::Flags>),
    /// Show how long each task waited for a CPU, and explain the worst delays
    Latency(latency::Flags),
    /// Show each stay on a CPU, with the wait before it
    Timehist(timehist::Flags),
    /// Show who has each CPU, switch by switch
    Map(map::Flags),
    /// Write a trace for Perfetto, with a track for each CPU and thread
    Timeline(timeline::Flags),
    /// Print the samples, as `perf-cli script` does
    Script(Box<script::Flags>),
    #[command(hide = true)]
    Replay(Refused),
    #[command(hide = true)]
    Stats(Refused),
}

#[derive(Debug, Args)]
struct Refused {
    #[arg(allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        let Self { input, verbose, mut command } = self;
        match &mut command {
            Command::Latency(latency::Flags { source, .. })
            | Command::Timehist(timehist::Flags { source, .. })
            | Command::Map(map::Flags { source, .. })
            | Command::Timeline(timeline::Flags { source, .. }) => source.inherit(&input, verbose),
            Command::Script(flags) => flags.inherit(&input, verbose),
            Command::Record(flags) => {
                ensure!(input.input.is_none(), "`sched record` reads no file; -o names its output");
                flags.verbose = flags.verbose.saturating_add(verbose);
            }
            Command::Replay(_) | Command::Stats(_) => {}
        }
        match command {
            Command::Record(flags) => {
                flags.run_with(global, "", recording::prepare).map_err(recording::explain)
            }
            Command::Latency(flags) => flags.run(global),
            Command::Timehist(flags) => flags.run(global),
            Command::Map(flags) => flags.run(global),
            Command::Timeline(flags) => flags.run(global),
            Command::Script(flags) => flags.run(global),
            Command::Replay(_) => {
                bail!("perf-cli does not have `perf sched replay`; run perf for this")
            }
            Command::Stats(_) => {
                bail!("perf-cli does not have `perf sched stats`; /proc/schedstat has its counters")
            }
        }
    }
}
