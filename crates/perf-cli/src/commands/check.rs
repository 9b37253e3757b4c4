//! `perf-cli check`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Subcommand};

use crate::features::Feature;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Print nothing, and answer with the exit status alone
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(subcommand)]
    subject: Subject,
}

#[derive(Debug, Subcommand)]
enum Subject {
    /// Exit with 0 if this build has all of these features, and otherwise with 1
    Feature {
        /// Names or macros from `version --build-options`, separated by commas
        #[arg(value_name = "FEATURES")]
        list: String,
    },
}

impl Flags {
    pub(crate) fn run(self) -> ExitCode {
        let Subject::Feature { list } = self.subject;
        let mut has_all = true;
        for word in list.trim_end_matches([',', ' ']).split(',').map(str::trim) {
            let feature = Feature::find(word);
            has_all &= feature.is_some_and(|feature| feature.is_on);
            match feature {
                _ if self.quiet => {}
                // The status is the answer, so a reader that has left must not change it.
                Some(feature) => _ = writeln!(io::stdout(), "{feature}"),
                None => log::error!(
                    "unknown feature '{word}'; `perf-cli version --build-options` lists them"
                ),
            }
        }
        if has_all { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
