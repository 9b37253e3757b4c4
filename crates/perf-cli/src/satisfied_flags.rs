//! perf's flags about its own ways of finding names, which ask for what is done in any case.

use std::path::PathBuf;

use clap::Args;

pub(crate) const HEADING: &str = "Accepted for perf's sake";

#[derive(Debug, Args)]
#[command(next_help_heading = HEADING)]
pub(crate) struct SatisfiedNameFlags {
    /// Changes nothing: the kernel's names are demangled like any others
    #[arg(long, conflicts_with = "no_demangle")]
    demangle_kernel: bool,
    /// Changes nothing: the symbols of the kernel's modules are always looked for
    #[arg(long)]
    modules: bool,
    /// Changes nothing: perf-cli unwinds by the same tables itself
    #[arg(long, value_name = "STYLE,...", value_delimiter = ',')]
    #[arg(value_parser = ["libdw", "libunwind"])]
    unwind_style: Vec<String>,
    /// Changes nothing: perf-cli reads line tables itself
    #[arg(long, value_name = "PATH")]
    addr2line: Option<PathBuf>,
    /// Changes nothing, for the same reason
    #[arg(long, value_name = "STYLE,...", value_delimiter = ',')]
    #[arg(value_parser = ["libdw", "llvm", "libbfd", "addr2line"])]
    addr2line_style: Vec<String>,
}
