//! `perf-cli man`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::examples;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The folder to write a page for each subcommand into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Flags {
    pub(crate) fn run(self, parser: clap::Command) -> anyhow::Result<()> {
        let parser = examples::add_to_manual(parser).disable_help_subcommand(true);
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(parser, &self.folder))
            .with_context(|| format!("cannot write the pages into {}", self.folder.display()))
    }
}
