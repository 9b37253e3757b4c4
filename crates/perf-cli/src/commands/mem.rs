//! `perf-cli mem`.

mod record;
pub(super) mod sampling;

use std::process::ExitCode;

use clap::{ArgAction, Args, Subcommand};
use perf_events::CpuList;

use self::sampling::Operation;
use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Args)]
#[command(infer_subcommands = true)]
pub(crate) struct Flags {
    #[command(flatten)]
    common: CommonFlags,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Sample loads and stores, with their addresses, latencies and data sources
    Record(Box<record::Flags>),
}

/// The flags that may come before the subcommand as well as after it.
#[derive(Debug, Args)]
struct CommonFlags {
    /// The accesses to sample [default: load,store]
    #[arg(short = 't', long = "type", value_name = "KIND,...", value_delimiter = ',')]
    #[arg(ignore_case = true)]
    operations: Vec<Operation>,
    /// Also take physical addresses
    #[arg(short, long)]
    phys_data: bool,
    /// Also take the size of the data's page
    #[arg(long)]
    data_page_size: bool,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPUS")]
    cpu: Option<CpuList>,
    /// Use a file that belongs to another user, as recording does anyway
    #[arg(short, long)]
    force: bool,
    /// Say more about what is done
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

impl CommonFlags {
    /// Takes on the same flags from before the subcommand.
    fn inherit(&mut self, outer: Self) {
        if self.operations.is_empty() {
            self.operations = outer.operations;
        }
        self.phys_data |= outer.phys_data;
        self.data_page_size |= outer.data_page_size;
        self.cpu = self.cpu.take().or(outer.cpu);
        self.force |= outer.force;
        self.verbose = self.verbose.saturating_add(outer.verbose);
    }
}

impl Flags {
    pub(crate) fn run(
        self,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        match self.action {
            Action::Record(flags) => flags.run(self.common, global, run_subcommand),
        }
    }
}
