//! `perf-cli buildid-list`.

use std::io::{self, Write};

use anyhow::Context;
use clap::{ArgAction, Args};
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
    /// Show the build ID, addresses and name of the running kernel and of each module
    #[arg(short = 'm', long, conflicts_with_all = ["input", "with_hits", "kernel"])]
    kernel_maps: bool,
    /// Say more about what is read
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose, self.quiet);
        let mut out = io::stdout().lock();
        if self.kernel {
            let id = code_image::BuildId::of_running_kernel()
                .context("/sys/kernel/notes gives no build ID for the running kernel")?;
            return Ok(writeln!(out, "{id}")?);
        }
        if self.kernel_maps {
            return write_kernel_maps(out);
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

fn write_kernel_maps(mut out: impl Write) -> anyhow::Result<()> {
    let regions = perf_record::kernel_regions().context(
        "/proc/kallsyms hides the kernel's addresses; run this as root, or see `perf-cli doctor`",
    )?;
    for region in regions {
        let id = region.build_id.map(|id| id.to_string()).unwrap_or_default();
        // The kernel's name goes on with that of its first symbol.
        let name = region.name.split_inclusive(']').next().unwrap_or_default();
        writeln!(out, "{id:40} {:16x} {:16x} {name}", region.start, region.start + region.size)?;
    }
    Ok(())
}
