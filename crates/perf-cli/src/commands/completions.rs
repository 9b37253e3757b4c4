//! `perf-cli completions`.

use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;

use crate::arguments;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The shell to write them for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Flags {
    pub(crate) fn run(self) -> io::Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut arguments::command(), "perf-cli", &mut script);
        io::stdout().write_all(&script)
    }
}
