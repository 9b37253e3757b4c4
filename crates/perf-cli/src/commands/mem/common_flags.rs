//! The flags that every subcommand of `mem` takes.

use clap::{ArgAction, Args};
use perf_events::CpuList;

use super::sampling::Operation;

/// The flags that may come before the subcommand as well as after it.
#[derive(Debug, Args)]
pub(super) struct CommonFlags {
    /// The accesses to sample, or to choose columns for [default: load,store]
    #[arg(short = 't', long = "type", value_name = "KIND,...", value_delimiter = ',')]
    #[arg(ignore_case = true)]
    pub(super) operations: Vec<Operation>,
    /// Also take or show physical addresses
    #[arg(short, long)]
    pub(super) phys_data: bool,
    /// Also take or show the size of the data's page
    #[arg(long)]
    pub(super) data_page_size: bool,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPUS")]
    pub(super) cpu: Option<CpuList>,
    /// Use a file that belongs to another user, as recording does anyway
    #[arg(short, long)]
    pub(super) force: bool,
    /// Say more about what is done
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
}

impl CommonFlags {
    /// Takes on the same flags from before the subcommand.
    pub(super) fn inherit(&mut self, outer: Self) {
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
