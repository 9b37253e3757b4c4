//! `perf-cli mem record`.

use std::process::ExitCode;

use clap::Args;

use super::common_flags::CommonFlags;
use super::sampling::{Request, SamplingFlags};
use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Args)]
pub(super) struct Flags {
    #[command(flatten)]
    common: CommonFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
    /// Sample only loads of at least this many cycles [default: 30 on Intel]
    #[arg(long, value_name = "CYCLES")]
    ldlat: Option<u32>,
    /// Sample only the kernel
    #[arg(short = 'K', long, conflicts_with = "all_user")]
    all_kernel: bool,
    /// Sample only user space
    #[arg(short = 'U', long)]
    all_user: bool,
}

impl Flags {
    pub(super) fn run(
        mut self,
        outer: CommonFlags,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        self.common.inherit(outer);
        let switches = [
            ("--phys-data", self.common.phys_data),
            ("--data-page-size", self.common.data_page_size),
            ("--all-kernel", self.all_kernel),
            ("--all-user", self.all_user),
        ];
        let request = Request {
            operations: &self.common.operations,
            least_latency: self.ldlat,
            cpus: self.common.cpu,
            verbose: self.common.verbose,
            switches: &switches,
        };
        self.sampling.record(&request, global, run_subcommand)
    }
}
