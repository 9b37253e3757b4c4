//! `perf-cli buildid-list`.

use std::io::{self, Write};

use anyhow::Context;
use clap::Args;
use code_image::BuildId;

use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// List only the files that samples fell in
    #[arg(short = 'H', long)]
    with_hits: bool,
    /// Show the build ID of the running kernel
    #[arg(short, long, conflicts_with_all = ["input", "with_hits"])]
    kernel: bool,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        messages::set_verbosity(0, self.quiet);
        let mut out = io::stdout().lock();
        if self.kernel {
            let id = code_image::BuildId::of_running_kernel()
                .context("/sys/kernel/notes gives no build ID for the running kernel")?;
            return Ok(writeln!(out, "{id}")?);
        }
        // perf takes a program in place of a recording too.
        if let Some(path) = self.input.path()
            && let Ok(id) = BuildId::of_file(path)
        {
            let id = id.with_context(|| {
                format!("{} has no build ID; link it with --build-id", path.display())
            })?;
            return Ok(writeln!(out, "{id}")?);
        }
        self.input.with_session(perf_session::Options::default(), HealthNotes::All, |session| {
            Ok(perf_report::write_build_ids(session, self.with_hits, out)?)
        })
    }
}
