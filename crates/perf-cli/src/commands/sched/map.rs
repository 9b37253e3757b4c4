//! `perf-cli sched map`.

use std::process::ExitCode;

use clap::Args;
use perf_events::CpuList;
use perf_trace::sched::{self, MapOptions};

use super::source::SourceFlags;
use crate::global_flags::GlobalFlags;
use crate::target_flags::task_id;
use crate::text_output::{TextOutput, may_colour};

#[derive(Debug, Args)]
#[command(mut_arg("cpu", |cpu| cpu.visible_alias("cpus")))]
pub(super) struct Flags {
    /// Give a column only to the CPUs that have switched
    #[arg(long)]
    compact: bool,
    /// On a terminal, colour these processes or threads
    #[arg(long, value_name = "PID,...", value_delimiter = ',', value_parser = task_id)]
    color_pids: Vec<u32>,
    /// On a terminal, colour these CPUs
    #[arg(long, value_name = "CPUS")]
    color_cpus: Option<CpuList>,
    /// Write a line of JSON for each switch
    #[arg(long, conflicts_with_all = ["compact", "color_pids", "color_cpus"])]
    json: bool,
    /// Only threads with these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Filters")]
    task_name: Vec<String>,
    /// Take a name that has one of those in it
    #[arg(long, requires = "task_name", help_heading = "Filters")]
    fuzzy_name: bool,
    #[command(flatten)]
    pub(super) source: SourceFlags,
}

impl Flags {
    pub(super) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        let mut options = MapOptions::default();
        options.compact = self.compact;
        options.json = self.json;
        options.names = self.task_name.iter().map(|name| name.trim().to_owned()).collect();
        options.partial_names = self.fuzzy_name;
        if may_colour() {
            options.coloured_tasks = self.color_pids.iter().map(|&id| id as i32).collect();
            options.coloured_cpus = self.color_cpus.iter().flat_map(CpuList::iter).collect();
        }
        self.source.show(None, self.json, global, |session, selection| {
            options.selection = selection;
            Ok(sched::write_map(session, &options, TextOutput::paged(global)?)?)
        })
    }
}
