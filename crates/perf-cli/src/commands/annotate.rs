//! `perf-cli annotate`.

use std::io::BufWriter;

use clap::Args;
use perf_session::ProfileOptions;

use crate::annotate_flags::AnnotateFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::reading::ReadingFlags;
use crate::table_flags::percentage;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')))]
pub(crate) struct Flags {
    /// The function [default: each that has samples, the heaviest first]
    #[arg(value_name = "SYMBOL")]
    name: Option<String>,
    /// The same
    #[arg(short, long, conflicts_with = "name")]
    symbol: Option<String>,
    #[command(flatten)]
    input: InputFlags,
    /// Write text (the default)
    #[arg(long)]
    stdio: bool,
    /// Write text with labels and arrows for jumps, in place of addresses
    #[arg(long, conflicts_with = "print_line")]
    stdio2: bool,
    /// Show the events of a group side by side
    #[arg(long)]
    group: bool,
    /// Show the sums of periods in place of shares
    #[arg(long, conflicts_with = "show_nr_samples")]
    show_total_period: bool,
    /// Pass over the functions that cannot be annotated, with a warning (the default)
    #[arg(long)]
    skip_missing: bool,
    /// Sum the samples by source line too (the default)
    #[arg(short = 'l', long, conflicts_with = "no_source")]
    print_line: bool,
    /// Show numbers of samples in place of shares
    #[arg(short = 'n', long)]
    show_nr_samples: bool,
    /// Show whole paths of source files
    #[arg(short = 'P', long)]
    full_paths: bool,
    /// Leave out the functions whose share is below this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, conflicts_with_all = ["name", "symbol"])]
    percent_limit: Option<f64>,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    annotate: AnnotateFlags,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        let mut profile_options = ProfileOptions::default();
        profile_options.no_thread_ids = true;
        profile_options.merge_core_types = true;
        (profile_options.no_stacks, profile_options.by_sampled_address) = (true, true);
        let profile = self.reading.profile(&self.input, &profile_options, global, self.quiet)?;

        let mut options = self.annotate.options();
        options.show_samples = self.show_nr_samples;
        (options.show_periods, options.group) = (self.show_total_period, self.group);
        options.compact = self.stdio2;
        options.full_paths = self.full_paths;
        options.percent_limit = self.percent_limit.unwrap_or(0.0);
        let out = BufWriter::with_capacity(64 << 10, TextOutput::paged(global)?);
        let name = self.name.or(self.symbol);
        Ok(perf_report::write_annotations(&profile, name.as_deref(), &options, out)?)
    }
}
