//! `perf-cli c2c record`.

use std::process::ExitCode;

use clap::{ArgAction, Args};
use perf_events::Host;

use crate::commands::mem::sampling::{Request, SamplingFlags};
use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Args)]
pub(super) struct Flags {
    #[command(flatten)]
    sampling: SamplingFlags,
    /// Sample only loads of at least this many cycles [default: 30 on Intel]
    #[arg(short, long, value_name = "CYCLES")]
    ldlat: Option<u32>,
    /// Sample only the kernel
    #[arg(short = 'k', long, conflicts_with = "all_user")]
    all_kernel: bool,
    /// Sample only user space
    #[arg(short = 'u', long)]
    all_user: bool,
    /// Show the events as they were opened
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    pub(super) fn run(
        self,
        outer_verbose: u8,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        // Physical addresses are only for those who may sample the kernel, and the report can do without.
        let host = Host::detect()?;
        let switches = [
            ("--phys-data", host.privileged || host.paranoid <= 1),
            ("--sample-cpu", true),
            ("--all-kernel", self.all_kernel),
            ("--all-user", self.all_user),
        ];
        let request = Request {
            operations: &[],
            least_latency: self.ldlat,
            cpus: None,
            verbose: self.verbose.saturating_add(outer_verbose),
            switches: &switches,
        };
        self.sampling.record(&request, global, run_subcommand)
    }
}
