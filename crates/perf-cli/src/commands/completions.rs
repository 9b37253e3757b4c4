//! `perf-cli completions`.

use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;

use crate::examples;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The shell to write them for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Flags {
    pub(crate) fn run(self, parser: clap::Command) -> io::Result<()> {
        let mut parser = examples::add_to_help(parser);
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "perf-cli", &mut script);
        // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and then matches none.
        let script = String::from_utf8_lossy(&script).replace("perf__subcmd__cli", "perf__cli");
        io::stdout().write_all(script.as_bytes())
    }
}
