//! `perf-cli bpf verify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use bpf_loader::{Error, Verdict};
use clap::{ArgAction, Args};
use perf_session::printable_text;
use serde_json::json;

use super::adjustments::{Adjustments, with_remedy};
use crate::messages;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The compiled object
    file: PathBuf,
    /// Write JSON
    #[arg(short, long)]
    json: bool,
    /// Show the verifier's whole log for a program that is refused
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    adjustments: Adjustments,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, false);
        let (object, options) = self.adjustments.open(&self.file)?;
        let mut verdicts = object.verify(&options).map_err(with_remedy)?;
        // Without the privilege, nothing has been learnt about the programs.
        let is_denied = |verdict: &Verdict| matches!(verdict.result, Err(Error::Permission { .. }));
        if let Some(index) = verdicts.iter().position(is_denied) {
            verdicts.swap_remove(index).result?;
        }
        let mut out = io::stdout().lock();
        if self.json {
            let programs: Vec<_> = verdicts.iter().map(as_json).collect();
            writeln!(out, "{}", crate::json::text(&json!({ "programs": programs })))?;
        } else {
            write_table(&verdicts, &mut out)?;
        }
        let total = verdicts.len();
        let refusals = verdicts.into_iter().filter_map(|verdict| verdict.result.err());
        let refusals: Vec<_> = refusals.map(with_remedy).collect();
        refusals.iter().for_each(|refusal| log::error!("{refusal}"));
        anyhow::ensure!(refusals.is_empty(), "{} of {total} programs were refused", refusals.len());
        Ok(ExitCode::SUCCESS)
    }
}

fn write_table(verdicts: &[Verdict], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "verdict   instructions      steps   states       time  program")?;
    for Verdict { program, result, .. } in verdicts {
        let program = printable_text(program.as_bytes());
        match result {
            Ok(cost) => writeln!(
                out,
                "accepted  {:12} {:10} {:8} {:7.1} ms  {program}",
                cost.instructions,
                cost.steps,
                cost.states,
                cost.time.as_secs_f64() * 1e3
            )?,
            Err(_) => writeln!(
                out,
                "refused   {:>12} {:>10} {:>8} {:>10}  {program}",
                "-", "-", "-", "-"
            )?,
        }
    }
    Ok(())
}

fn as_json(verdict: &Verdict) -> serde_json::Value {
    match &verdict.result {
        Ok(cost) => json!({
            "name": verdict.program,
            "accepted": true,
            "instructions": cost.instructions,
            "steps": cost.steps,
            "states": cost.states,
            "time_ns": cost.time.as_nanos() as u64,
        }),
        Err(error) => {
            json!({ "name": verdict.program, "accepted": false, "reason": error.to_string() })
        }
    }
}
