//! `perf-cli diff`.

mod cycles;
mod flags;

use std::io::{self, BufWriter};
use std::path::Path;
use std::process::ExitCode;

use perf_export::{FlameGraph, FlameOptions, Page};
use perf_report::{Computation, Diff, DiffOptions, Verdict};
use perf_session::{Profile, ProfileOptions};

pub(crate) use self::flags::Flags;
use self::flags::{Comparison, describe};
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::output_file::{ReadableBy, write_file};
use crate::text_output::{TextOutput, may_colour};
use crate::{messages, raw_dump};

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        self.reading.usual_trace = Some(perf_session::TraceOptions::for_stacks());
        let Comparison::Functions(computation) = self.compute else {
            return cycles::run(&self, global).map(|()| ExitCode::SUCCESS);
        };
        anyhow::ensure!(!self.cycles_hist, "--cycles-hist needs --compute cycles");
        let mut profile_options = ProfileOptions::default();
        profile_options.no_thread_ids = true;
        profile_options.merge_core_types = true;
        profile_options.no_stacks = !self.children && self.flamegraph.is_none();
        profile_options.no_inline = self.reading.no_inline;
        let is_page = self.page.prepare(self.flamegraph.as_deref(), &mut profile_options)?;
        let recordings = self.sides();
        let read = |input: &InputFlags| {
            let read = || self.reading.profile(input, &profile_options, global, self.quiet);
            messages::naming_recording(describe(input), read)
        };
        let options = self.options(computation, recordings.len())?;
        let profiles = recordings.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let diffs = profiles[1..].iter().map(|later| Diff::new(&profiles[0], later, &options));
        let diffs = diffs.collect::<Result<Vec<_>, _>>()?;
        let names = Vec::from_iter(recordings.iter().map(describe));

        if let Some(path) = &self.flamegraph {
            let mut options = FlameOptions::default();
            options.title = names.join(" → ");
            options.absolute = self.absolute;
            let (before, after) =
                ((&profiles[0], diffs[0].events.0), (&profiles[1], diffs[0].events.1));
            let inputs = recordings.iter().flat_map(InputFlags::files).chain(self.reading.files());
            write_file(path, ReadableBy::Anyone, &Vec::from_iter(inputs), |out| {
                if is_page {
                    Ok(self.page.write(Page::of_change(before, after, options), out)?)
                } else {
                    Ok(FlameGraph::of_change(before, after, options).write_svg(out)?)
                }
            })?;
        }
        if self.flamegraph.as_deref() != Some(Path::new("-")) {
            let mut out = BufWriter::new(TextOutput::paged(global)?);
            for input in recordings.iter().filter(|_| self.dump_raw_trace) {
                raw_dump::write(input, &self.reading, global, self.quiet, &mut out)?;
            }
            // A reader such as `head` must not open the gate by leaving early.
            match Diff::write_several(&diffs, &names, out) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                outcome => outcome?,
            }
        }
        let Some(limit) = self.fail_above else { return Ok(ExitCode::SUCCESS) };
        let mut passes = true;
        for (later, diff) in (1..).zip(&diffs) {
            let loss = |(side, event): (usize, usize)| {
                Some(format!("{} {}", names[side], describe_loss(&profiles[side], event)?))
            };
            let incomplete =
                [(0, diff.events.0), (later, diff.events.1)].into_iter().filter_map(loss);
            let place =
                if diffs.len() > 1 { format!(" in {}", names[later]) } else { String::new() };
            passes &= check_limit(diff, limit, &place, &Vec::from_iter(incomplete));
        }
        Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn options(&self, computation: Computation, recordings: usize) -> anyhow::Result<DiffOptions> {
        let last = recordings - 1;
        anyhow::ensure!(
            self.order.is_none_or(|order| order <= last),
            "--order is from 0 to {last}"
        );
        let mut options = DiffOptions::default();
        (options.children, options.absolute) = (self.children, self.absolute);
        (options.keys, options.computation) = (self.sort.clone(), computation);
        (options.order, options.percent_limit) = (self.order, self.percent_limit);
        (options.show_periods, options.show_formulas) = (self.period, self.formula);
        options.relative_shares = self.percentage.as_deref() == Some("relative");
        options.baseline_only = self.baseline_only;
        options.field_separator.clone_from(&self.field_separator);
        (options.quiet, options.colour) = (self.quiet, may_colour());
        Ok(options)
    }
}

/// What a profile lacks of an event, if anything.
fn describe_loss(profile: &Profile, event: usize) -> Option<String> {
    match profile.most_missing(event).map(|missing| missing.samples) {
        Some(0) => None,
        Some(count) => Some(format!("has lost up to {count} samples")),
        None => Some("has lost an unknown number of samples".into()),
    }
}

/// Says whether it passes. `place` names the later recording if there are several, and `incomplete`
/// says what each recording lacks.
fn check_limit(diff: &Diff, limit: f64, place: &str, incomplete: &[String]) -> bool {
    for change in diff.changes.iter().filter(|change| change.delta > limit) {
        let rise =
            format!("{} rose by {:.2} points{place}, more than {limit}", change.name, change.delta);
        if change.is_noise {
            log::warn!("{rise}, but there are too few samples to be sure; record for longer");
        } else {
            log::error!("{rise}");
        }
    }
    let verdict = diff.verdict(limit);
    if verdict == Verdict::Unknown {
        log::error!(
            "cannot tell whether a function rose by more than {limit} points, as {}. Record again \
             without that loss; `perf-cli report --health` shows its cause",
            incomplete.join(" and ")
        );
    }
    verdict == Verdict::NoRise
}
