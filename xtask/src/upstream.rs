//! `cargo xtask upstream-tests`: perf's own shell tests, which are GPL and so no part of this project.

use std::process::Command;

use anyhow::{Result, ensure};
use harness::{Need, Profile, build_perf_cli, shared_dir};

use crate::execute;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The tests to run [default: the seven that must pass]
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let runner = shared_dir().join("bin/upstream-tests");
    ensure!(runner.is_file(), "this needs {}", Need::SharedFolder.remedy());
    execute(Command::new(runner).arg(build_perf_cli(Profile::Release)).args(&flags.tests))
}
