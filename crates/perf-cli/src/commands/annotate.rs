//! `perf-cli annotate`.

use std::io::{BufWriter, Write};

use clap::{Args, ColorChoice};
use perf_report::AnnotateOptions;
use perf_session::ProfileOptions;

use crate::annotate_flags::AnnotateFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::interrupts::Interrupts;
use crate::reading::ReadingFlags;
use crate::satisfied_flags::SatisfiedNameFlags;
use crate::table_flags::percentage;
use crate::text_output::{TextOutput, can_browse};
use crate::{messages, raw_dump};

#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')))]
#[command(mut_arg("modules", |modules| modules.short('m')))]
pub(crate) struct Flags {
    /// The function [default: each that has samples, the heaviest first]
    #[arg(value_name = "SYMBOL")]
    name: Option<String>,
    /// The same
    #[arg(short, long, conflicts_with = "name")]
    symbol: Option<String>,
    #[command(flatten)]
    input: InputFlags,
    /// Write text, also on a terminal
    #[arg(long, overrides_with = "tui")]
    stdio: bool,
    /// Open the browser, if there is a terminal (the default)
    #[arg(long, conflicts_with_all = ["stdio2", "stdio_color", "print_line", "dump_raw_trace"])]
    tui: bool,
    /// Whether to colour text: always, never, or auto for on a terminal
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_missing_value = "always")]
    stdio_color: Option<ColorChoice>,
    /// Dump every record, and then count them, in place of the code
    #[arg(short = 'D', long)]
    dump_raw_trace: bool,
    /// Write text with labels and arrows for jumps, in place of addresses
    #[arg(long, conflicts_with = "print_line")]
    stdio2: bool,
    /// Show the events of a group side by side
    #[arg(long)]
    group: bool,
    /// Give no column to a member of a group that has no samples
    #[arg(long)]
    skip_empty: bool,
    /// Show the sums of periods in place of shares
    #[arg(long, conflicts_with = "show_nr_samples")]
    show_total_period: bool,
    /// Pass over the functions that cannot be annotated, with a warning (the default)
    #[arg(long)]
    skip_missing: bool,
    /// Sum the samples by source line too (the default in text)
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
    _satisfied: SatisfiedNameFlags,
    #[command(flatten)]
    annotate: AnnotateFlags,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        let text_output =
            || anyhow::Ok(BufWriter::with_capacity(64 << 10, TextOutput::paged(global)?));
        if self.dump_raw_trace {
            let mut out = text_output()?;
            let (recording, summary) =
                raw_dump::write(&self.input, &self.reading, global, self.quiet, &mut out)?;
            perf_report::write_counts_with_zeros(&recording, &summary, &mut out)?;
            return Ok(out.flush()?);
        }

        let mut profile_options = ProfileOptions::default();
        profile_options.no_thread_ids = true;
        profile_options.merge_core_types = true;
        (profile_options.no_stacks, profile_options.by_sampled_address) = (true, true);
        let profile = self.reading.profile(&self.input, &profile_options, global, self.quiet)?;

        let (name, options) = (self.name.as_ref().or(self.symbol.as_ref()), self.options());
        let name = name.map(String::as_str);
        let wants_text = self.stdio || self.stdio2 || self.stdio_color.is_some() || self.print_line;
        if wants_text || !can_browse() {
            return Ok(perf_report::write_annotations(&profile, name, &options, text_output()?)?);
        }
        let (interrupts, _messages) = (Interrupts::catch()?, messages::hold());
        Ok(perf_report::browse_annotations(&profile, name, &options, || interrupts.caught() != 0)?)
    }

    fn options(&self) -> AnnotateOptions {
        let mut options = self.annotate.options();
        options.show_samples = self.show_nr_samples;
        options.show_periods = self.show_total_period;
        (options.group, options.skip_empty) = (self.group, self.skip_empty);
        options.compact = self.stdio2;
        options.full_paths = self.full_paths;
        options.percent_limit = self.percent_limit.unwrap_or(0.0);
        match self.stdio_color {
            Some(ColorChoice::Always) => options.colour = true,
            Some(ColorChoice::Never) => options.colour = false,
            Some(ColorChoice::Auto) | None => {}
        }
        options
    }
}
