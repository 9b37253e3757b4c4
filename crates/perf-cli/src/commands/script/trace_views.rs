//! The flags of `script` that stand for a choice of `--itrace` letters and fields.

use clap::{Args, ValueEnum};
use perf_session::{Period, TraceOptions};

use crate::reading::{ReadingFlags, entries, names};

/// That of the files' names in `--call-trace`.
const DSO_WIDTH: usize = 50;

#[derive(Debug, Args)]
#[command(next_help_heading = "Hardware traces")]
pub(super) struct TraceViewFlags {
    /// Show each call, indented by its depth
    #[arg(long)]
    call_trace: bool,
    /// Show each call and each return
    #[arg(long)]
    call_ret_trace: bool,
    /// Show each instruction
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "raw")]
    insn_trace: Option<InstructionForm>,
    /// Show instructions as assembly code in place of bytes. No xed program is needed
    #[arg(long)]
    xed: bool,
    /// Show only the calls of these functions, and what happens within them
    #[arg(long, value_name = "NAME,...")]
    graph_function: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum InstructionForm {
    /// As bytes
    Raw,
    /// As assembly code
    Disasm,
}

impl TraceViewFlags {
    /// Asks for the samples that the views show, besides those of `--itrace`.
    pub(super) fn choose_samples(&self, reading: &mut ReadingFlags) -> anyhow::Result<()> {
        let add_calls = |trace: &mut TraceOptions| {
            (trace.calls, trace.errors) = (true, true);
            (trace.ptwrites, trace.power_events) = (true, true);
        };
        if self.call_trace {
            add_calls(reading.needed_trace("--call-trace")?);
        }
        if self.call_ret_trace {
            let trace = reading.needed_trace("--call-ret-trace")?;
            add_calls(trace);
            trace.returns = true;
        }
        if self.insn_trace.is_some() {
            let trace = reading.needed_trace("--insn-trace")?;
            (trace.instructions, trace.errors) = (true, true);
            trace.period = Period::Instructions(1);
        }
        if !self.graph_function.is_empty() {
            let has_letters = reading.has_trace_letters();
            let trace = reading.needed_trace("--graph-function")?;
            if !has_letters {
                *trace = TraceOptions::for_listing();
            }
            anyhow::ensure!(
                trace.calls || trace.branches && !trace.returns,
                "--graph-function follows calls, so add c to the letters of --itrace"
            );
        }
        Ok(())
    }

    /// Sets the views' fields, which `-F` may then change.
    pub(super) fn choose_fields(&self, options: &mut perf_script::Options) -> anyhow::Result<()> {
        let views = [
            (self.call_trace, "-ip,-addr,-event,-period,+callindent"),
            (self.call_ret_trace, "-ip,-addr,-event,-period,+callindent,+flags"),
            (self.insn_trace.is_some(), "-event,-period,+insn"),
        ];
        for (_, fields) in views.into_iter().filter(|&(is_wanted, _)| is_wanted) {
            options.fields.apply(fields)?;
            options.nanoseconds = true;
        }
        options.dso_width = if self.call_trace { DSO_WIDTH } else { 0 };
        options.disassemble = self.xed || self.insn_trace == Some(InstructionForm::Disasm);
        options.graph_functions = names(&self.graph_function, entries)?;
        Ok(())
    }
}
