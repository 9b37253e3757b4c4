//! The flags for annotated code, in `annotate` and in the browser.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use perf_report::{AnnotateOptions, PercentType, Syntax};

use crate::text_output::may_colour;

#[derive(Debug, Args)]
#[command(next_help_heading = "Annotation")]
pub(crate) struct AnnotateFlags {
    /// The syntax of x86 instructions
    #[arg(short = 'M', long, value_name = "STYLE", default_value = "att", ignore_case = true)]
    disassembler_style: Style,
    /// Disassemble with this objdump, also for x86
    #[arg(long, value_name = "PATH")]
    objdump: Option<PathBuf>,
    /// Look for source files under this folder
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Drop this many leading names of each source file's path first
    #[arg(long, value_name = "N", default_value_t = 0, requires = "prefix")]
    prefix_strip: usize,
    /// Show source lines among the instructions (the default)
    #[arg(long)]
    source: bool,
    /// Show instructions alone
    #[arg(long, overrides_with = "source")]
    no_source: bool,
    /// Show the bytes of each instruction
    #[arg(long)]
    asm_raw: bool,
    /// Whether an instruction's share is of its function or of all, by periods or by samples
    #[arg(long, value_name = "TYPE", default_value = "local-period")]
    percent_type: Whole,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Style {
    Att,
    Intel,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Whole {
    LocalPeriod,
    LocalHits,
    GlobalPeriod,
    GlobalHits,
}

impl AnnotateFlags {
    pub(crate) fn options(&self) -> AnnotateOptions {
        let mut options = AnnotateOptions::default();
        options.syntax = match self.disassembler_style {
            Style::Att => Syntax::Att,
            Style::Intel => Syntax::Intel,
        };
        options.percent_type = match self.percent_type {
            Whole::LocalPeriod => PercentType::LocalPeriod,
            Whole::LocalHits => PercentType::LocalHits,
            Whole::GlobalPeriod => PercentType::GlobalPeriod,
            Whole::GlobalHits => PercentType::GlobalHits,
        };
        options.objdump.clone_from(&self.objdump);
        options.prefix = self.prefix.clone().map(|prefix| (prefix, self.prefix_strip));
        options.no_source = self.no_source;
        options.show_bytes = self.asm_raw;
        options.colour = may_colour();
        options
    }
}
