//! `--exact`, with which a view of sums counts a hardware trace in place of sampling it.

use clap::{Args, ValueEnum};
use perf_session::ExactCount;

use crate::reading::ReadingFlags;

#[derive(Debug, Args)]
pub(crate) struct ExactFlags {
    /// Count all of these in an Intel PT trace, with whole call stacks
    #[arg(long, value_name = "WHAT", conflicts_with = "itrace")]
    exact: Option<Counted>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Counted {
    /// The instructions that each function ran
    Instructions,
    /// The times that each function was called
    Calls,
}

impl ExactFlags {
    pub(crate) fn apply(&self, reading: &mut ReadingFlags) -> anyhow::Result<()> {
        if let Some(counted) = self.exact {
            reading.needed_trace("--exact")?.exact = Some(match counted {
                Counted::Instructions => ExactCount::Instructions,
                Counted::Calls => ExactCount::Calls,
            });
        }
        Ok(())
    }
}
