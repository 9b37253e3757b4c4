//! `perf-cli flamegraph`.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Args;
use perf_export::{FlameGraph, FlameOptions, Page};
use perf_session::{Profile, ProfileOptions, TraceOptions};

use crate::exact_flags::ExactFlags;
use crate::global_flags::GlobalFlags;
use crate::page_flags::PageFlags;
use crate::source::SourceFlags;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The file to write, or - for standard output. A name that ends in .html gets a page with more views
    #[arg(short, long, value_name = "FILE", default_value = "flamegraph.svg")]
    output: PathBuf,
    /// The heading [default: the command or the recording]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Merge stacks from their innermost frames, so that each function carries its callers
    #[arg(long)]
    reverse: bool,
    /// Hang the graph from the top
    #[arg(long)]
    inverted: bool,
    /// Open the file in $BROWSER, or with xdg-open
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    exact: ExactFlags,
    #[command(flatten)]
    page: PageFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        self.source.reading.split_unnamed_by_default();
        self.source.reading.usual_trace = Some(TraceOptions::for_stacks());
        self.exact.apply(&mut self.source.reading)?;
        let is_file = self.output != Path::new("-");
        anyhow::ensure!(is_file || !self.open, "--open needs a file; name one with -o");
        let mut options = FlameOptions::default();
        options.title = self.title.unwrap_or_else(|| self.source.subject());
        (options.reverse, options.inverted) = (self.reverse, self.inverted);
        let mut profile_options = ProfileOptions::default();
        profile_options.no_thread_ids = true;
        profile_options.merge_core_types = true;
        profile_options.no_inline = self.source.reading.no_inline;
        profile_options.wall_time = self.source.wall.wall;
        profile_options.wakers = self.source.wall.wakers;
        profile_options.no_idle_threads = self.source.wall.hide_idle;
        let is_page = self.page.prepare(Some(&self.output), &mut profile_options)?;

        let status = self.source.write(&self.output, global, |session, out| {
            let (profile, summary) = Profile::collect(session, &profile_options)?;
            if is_page {
                self.page.write(Page::new(&profile, options), out)?;
            } else if let Some(event) = profile.main_event() {
                FlameGraph::new(&profile, event, options).write_svg(out)?;
            }
            Ok(summary)
        })?;
        if is_file {
            log::info!("Wrote {}", self.output.display());
        }
        if self.open {
            open(&std::path::absolute(&self.output)?);
        }
        Ok(status)
    }
}

/// A browser may run for as long as its window is open, so it is not waited for.
fn open(path: &Path) {
    let browser = std::env::var_os("BROWSER").filter(|name| !name.is_empty());
    let browser = browser.unwrap_or_else(|| "xdg-open".into());
    let mut command = Command::new(&browser);
    if let Err(error) = command.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).spawn() {
        log::warn!(
            "cannot run {}: {error}. Set BROWSER, or open the file yourself",
            browser.display()
        );
    }
}
