//! `cargo xtask upstream-tests`: perf's own shell tests, which are GPL and so no part of this project.

use std::process::Command;

use anyhow::{Result, ensure};
use harness::{Need, Profile, build_perf_cli, shared_dir};

use crate::execute;

/// The runner's tests, less the two that `docs/compatibility.md` gives reasons for.
const MUST_PASS: &str = "data_file_offset_diagnostics evlist header inject-callchain kallsyms list \
    perf-report-hierarchy record+zstd_comp_decomp record_bpf_filter record_offcpu record_sideband \
    sched stat stat+csv_output stat+csv_summary stat+event_uniquifying stat+json_output \
    stat+shadow_stat stat+std_output test_bpf_metadata test_perf_data_converter_json \
    test_uprobe_from_different_cu trace_btf_enum trace_exit_race trace_record_replay";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The tests to run [default: all that must pass]
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let runner = shared_dir().join("bin/upstream-tests");
    ensure!(runner.is_file(), "this needs {}", Need::SharedFolder.remedy());
    let mut command = Command::new(runner);
    command.arg(build_perf_cli(Profile::Release)).args(&flags.tests);
    if flags.tests.is_empty() {
        command.args(MUST_PASS.split(' '));
    }
    execute(&mut command)
}
