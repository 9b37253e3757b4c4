//! The flags of the commands that draw, for when they write a page and not an SVG.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use perf_export::Page;
use perf_report::AnnotateOptions;
use perf_session::ProfileOptions;

#[derive(Debug, Args)]
pub(crate) struct PageFlags {
    /// Put the text of the hot source lines into a page, where anyone who gets it can read them
    #[arg(long)]
    source: bool,
    /// Look for source files under this folder
    #[arg(long, value_name = "DIR", requires = "source")]
    prefix: Option<PathBuf>,
    /// Drop this many leading names of each source file's path first
    #[arg(long, value_name = "N", default_value_t = 0, requires = "prefix")]
    prefix_strip: usize,
}

impl PageFlags {
    /// Whether `output` is to be a page. If so, `options` get what that needs.
    pub(crate) fn prepare(
        &self,
        output: Option<&Path>,
        options: &mut ProfileOptions,
    ) -> anyhow::Result<bool> {
        let extension = output.and_then(Path::extension).unwrap_or_default();
        let is_page = ["html", "htm"].iter().any(|name| extension.eq_ignore_ascii_case(name));
        anyhow::ensure!(
            is_page || !self.source,
            "--source is for a page; name a file that ends in .html"
        );
        if is_page {
            (options.no_thread_ids, options.spooled_timeline, options.by_sampled_address) =
                (false, true, true);
        }
        Ok(is_page)
    }

    pub(crate) fn write(&self, page: Page<'_>, out: &File) -> io::Result<()> {
        let mut options = AnnotateOptions::default();
        options.no_source = !self.source;
        options.prefix = self.prefix.clone().map(|prefix| (prefix, self.prefix_strip));
        page.with_code(|profile, events| perf_report::hot_listings(profile, events, &options))
            .write_html(out)
    }
}
