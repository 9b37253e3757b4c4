//! `perf-cli bpf`.

mod adjustments;
mod inspect;
mod printer;
mod run;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum Flags {
    /// Show an object's programs, attach points, maps, licence, build ID and metadata
    Inspect(inspect::Flags),
    /// Have the kernel verify an object's programs, and show what each costs; nothing is attached
    Verify(verify::Flags),
    /// Attach an object, print its messages, and at the end print its maps
    Run(run::Flags),
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Inspect(flags) => flags.run().map(|()| ExitCode::SUCCESS),
            Self::Verify(flags) => flags.run(),
            Self::Run(flags) => flags.run(),
        }
    }
}
