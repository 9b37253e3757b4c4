//! `perf-cli version`.

use std::io::{self, Write};

use clap::Args;

use crate::features::FEATURES;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Also show which of perf's optional features this build has
    #[arg(long)]
    build_options: bool,
}

impl Flags {
    pub(crate) fn run(self) -> io::Result<()> {
        let mut out = io::stdout().lock();
        writeln!(out, "perf-cli version {}", env!("CARGO_PKG_VERSION"))?;
        if self.build_options {
            FEATURES.iter().try_for_each(|feature| writeln!(out, "{feature}"))?;
        }
        Ok(())
    }
}
