//! `perf-cli diff`.

mod cycles;

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use perf_export::{FlameGraph, FlameOptions, Page};
use perf_report::{Computation, Diff, DiffKey, DiffOptions, Verdict};
use perf_session::{Profile, ProfileOptions};

use crate::data_set_flags::{DataSetFlags, label};
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::output_file::{ReadableBy, write_file};
use crate::page_flags::PageFlags;
use crate::reading::ReadingFlags;
use crate::satisfied_flags::SatisfiedNameFlags;
use crate::table_flags::percentage;
use crate::text_output::{TextOutput, may_colour};
use crate::{messages, raw_dump};

// As in perf, -C is for names of threads.
#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')), mut_arg("cpu", |cpu| cpu.short(None)))]
#[command(mut_arg("comms", |comms| comms.short('C')))]
#[command(mut_arg("modules", |modules| modules.short('m')))]
pub(crate) struct Flags {
    /// The earlier recording
    #[arg(default_value = "perf.data.old")]
    before: PathBuf,
    /// The later one
    #[arg(default_value = "perf.data")]
    after: PathBuf,
    /// Further ones, each compared with the earliest
    #[arg(conflicts_with = "flamegraph")]
    later: Vec<PathBuf>,
    /// One data set for both sides, which the --baseline flags tell apart
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["before", "after"], requires = "baseline")]
    input: Option<PathBuf>,
    /// Count a sample for every function of its stack
    #[arg(long)]
    children: bool,
    /// Compare costs, as shares of the earlier total, and not each recording's own shares
    #[arg(long)]
    absolute: bool,
    /// Whether shares are of all samples (the default), or of those that the filters keep
    #[arg(long, value_name = "WHOLE", value_parser = ["absolute", "relative"])]
    percentage: Option<String>,
    /// What to show of a change: delta-abs, delta, ratio, wdiff:WEIGHT,WEIGHT, or cycles for
    /// each block of code in recordings made with -b
    #[arg(short, long, value_name = "KIND", default_value = "delta-abs", value_parser = comparison)]
    compute: Comparison,
    /// With -c cycles, add each change's standard error and a histogram of the later cycles
    #[arg(long)]
    cycles_hist: bool,
    /// What tells rows apart: comm, dso and symbol [default: symbol, in whatever file]
    #[arg(short, long, value_name = "KEY,...", value_delimiter = ',')]
    sort: Vec<DiffKey>,
    /// Sort by this recording's column, where the earliest is 0
    #[arg(short, long, value_name = "N")]
    order: Option<usize>,
    /// Leave out the rows that the earliest recording lacks
    #[arg(short, long)]
    baseline_only: bool,
    /// Add each recording's periods
    #[arg(short, long)]
    period: bool,
    /// Add the arithmetic
    #[arg(short = 'F', long)]
    formula: bool,
    /// Part the columns with this, in place of padding
    #[arg(short = 't', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    field_separator: Option<String>,
    /// Leave out the functions that changed by less than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value = "0")]
    percent_limit: f64,
    /// Exit with status 1 if a function rose by more percentage points than this, beyond noise,
    /// or if lost samples could hide that
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Also draw a differential flame graph into this file, or a page if it ends in .html; - writes it in place of the table
    #[arg(long, value_name = "FILE")]
    flamegraph: Option<PathBuf>,
    #[command(flatten)]
    page: PageFlags,
    /// First dump every record of each recording
    #[arg(short = 'D', long, conflicts_with_all = ["flamegraph", "fail_above"])]
    dump_raw_trace: bool,
    /// Read files that belong to another user
    #[arg(short, long)]
    force: bool,
    /// Leave out the comment lines and warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    _satisfied: SatisfiedNameFlags,
    #[command(flatten)]
    data_sets: DataSetFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
}

#[derive(Debug, Args)]
#[group(id = "baseline")]
#[command(next_help_heading = "Data sets")]
struct BaselineFlags {
    /// For the earlier side, in place of any --where with this key
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    baseline_where: Vec<(String, String)>,
    /// For the earlier side, in place of --since and --until
    #[arg(long, value_name = "TIME")]
    baseline_since: Option<String>,
    /// Likewise
    #[arg(long, value_name = "TIME")]
    baseline_until: Option<String>,
}

#[derive(Clone, Copy, Debug)]
enum Comparison {
    Functions(Computation),
    BlockCycles,
}

fn comparison(text: &str) -> Result<Comparison, String> {
    if text.trim().eq_ignore_ascii_case("cycles") {
        return Ok(Comparison::BlockCycles);
    }
    text.parse().map(Comparison::Functions).map_err(|advice| format!("{advice}; or cycles"))
}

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

    /// The inputs in order. What is merged goes with the later ones, or with the one that is both.
    fn sides(&self) -> Vec<InputFlags> {
        let BaselineFlags { baseline_where, baseline_since, baseline_until } = &self.baseline;
        let mut earlier = self.data_sets.clone();
        earlier.labels.retain(|(key, _)| baseline_where.iter().all(|(other, _)| other != key));
        earlier.labels.extend(baseline_where.iter().cloned());
        if baseline_since.is_some() || baseline_until.is_some() {
            (earlier.since, earlier.until) = (baseline_since.clone(), baseline_until.clone());
        }
        if self.input.is_none() {
            earlier.merge.clear();
        }
        let later =
            [&self.after].into_iter().chain(&self.later).map(|it| (it, self.data_sets.clone()));
        let input = |(path, flags)| {
            let mut input = InputFlags::new(self.input.as_ref().unwrap_or(path), self.force);
            input.data_sets = Some(flags);
            input
        };
        [(&self.before, earlier)].into_iter().chain(later).map(input).collect()
    }
}

/// Both sides may have one name.
fn describe(input: &InputFlags) -> String {
    input.name() + &input.data_sets.as_ref().map(DataSetFlags::describe_filters).unwrap_or_default()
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
