//! `perf-cli diff --compute cycles`.

use std::io::BufWriter;

use anyhow::{bail, ensure};
use perf_report::{BlockProfile, BlockTableOptions};

use super::flags::{Flags, describe};
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::text_output::TextOutput;

pub(super) fn run(flags: &Flags, global: &GlobalFlags) -> anyhow::Result<()> {
    check(flags)?;
    let read = |input| messages::naming_recording(describe(input), || read(flags, input, global));
    let sides = flags.sides();
    let (before, after) = (read(&sides[0])?, read(&sides[1])?);
    let options = BlockTableOptions { show_spread: flags.cycles_hist, quiet: flags.quiet };
    Ok(before.write_changes(&after, options, BufWriter::new(TextOutput::paged(global)?))?)
}

/// Refuses the flags that are about the table of functions.
fn check(flags: &Flags) -> anyhow::Result<()> {
    ensure!(flags.later.is_empty(), "--compute cycles compares two recordings at a time");
    let of_functions = [
        ("--children", flags.children),
        ("--absolute", flags.absolute),
        ("--percentage", flags.percentage.as_deref() == Some("relative")),
        ("--sort", !flags.sort.is_empty()),
        ("--order", flags.order.is_some_and(|order| order > 0)),
        ("--period", flags.period),
        ("--formula", flags.formula),
        ("--field-separator", flags.field_separator.is_some()),
        ("--percent-limit", flags.percent_limit > 0.0),
        ("--fail-above", flags.fail_above.is_some()),
        ("--flamegraph", flags.flamegraph.is_some()),
        ("--dump-raw-trace", flags.dump_raw_trace),
    ];
    match of_functions.into_iter().find(|&(_, is_given)| is_given) {
        Some((flag, _)) => {
            bail!("{flag} does not apply to --compute cycles; leave one of them out")
        }
        None => Ok(()),
    }
}

fn read(flags: &Flags, input: &InputFlags, global: &GlobalFlags) -> anyhow::Result<BlockProfile> {
    let reading = &flags.reading;
    reading.check_stored(input, &[("--compute cycles", true)])?;
    input.with_session(reading.options(global, flags.quiet)?, HealthNotes::All, |session| {
        reading.check(session.recording())?;
        let (profile, summary) = BlockProfile::collect(session)?;
        if let Some(reason) = reading.why_empty(&summary) {
            bail!(reason);
        }
        ensure!(
            !profile.is_empty(),
            "it has no branches with their cycles in named code; record with -b, on a CPU that \
             times branches, such as Intel's since Skylake"
        );
        Ok(profile)
    })
}
