//! `perf-cli man`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::arguments;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The folder to write a page for each subcommand into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(arguments::command_for_manual(), &self.folder))
            .with_context(|| format!("cannot write the pages into {}", self.folder.display()))
    }
}
