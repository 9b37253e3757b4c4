//! Annotated functions as text, in the form of `perf annotate --stdio`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use perf_session::{Event, Function, FunctionId, Profile, Weight, printable_text};

use super::model::Line;
use super::notes::Notes;
use super::{AnnotateOptions, Annotation, Annotator, NoCode, Row};
use crate::model::{percent, tinted};

/// The summary leaves out the lines whose share is below this.
const LEAST_IN_SUMMARY: f64 = 0.5;

/// Why nothing was annotated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AnnotateError {
    /// No sample fell in a function of this name. It also holds the nearest names that have some.
    #[error(
        "no sample fell in a function called {0}; if it was inlined, annotate its caller. The \
         nearest with samples: {names}", names = .1.join(", ")
    )]
    NoSamples(String, Vec<String>),
    /// The function's code cannot be had.
    #[error("cannot annotate {0}: {1}")]
    NoCode(String, NoCode),
    /// The text could not be written.
    #[error("cannot write the output")]
    Output(#[from] io::Error),
}

/// Annotates each function called `name`, or else every one that has samples, the heaviest first.
/// A name may leave out parameters, modules and a compiler's suffixes. The profile must have been
/// collected [`by_sampled_address`](perf_session::ProfileOptions::by_sampled_address).
pub fn write_annotations(
    profile: &Profile,
    name: Option<&str>,
    options: &AnnotateOptions,
    mut out: impl Write,
) -> Result<(), AnnotateError> {
    let mut annotator = Annotator::new(options);
    let (mut failures, mut has_written) = (Vec::new(), false);
    let mut notes = Notes::default();
    for id in choose(profile, name, options.percent_limit)? {
        let annotation = match annotator.annotate(profile, id) {
            Ok(annotation) => annotation,
            Err(reason) => {
                failures.push(AnnotateError::NoCode(printable_text(&profile[id].label()), reason));
                continue;
            }
        };
        annotation.notes.iter().filter(|_| !options.no_source).for_each(|note| notes.add(note));
        for event in profile
            .recording
            .events
            .iter()
            .filter(|event| annotation.totals[event.index].samples > 0)
        {
            Listing { annotation: &annotation, event, options }.write(&profile[id], &mut out)?;
            has_written = true;
        }
    }
    out.flush()?;
    notes.warn();
    let count = failures.len();
    match failures.into_iter().next() {
        Some(first) if !has_written => return Err(first),
        Some(first) => log::warn!("{count} of the functions were left out; the heaviest: {first}"),
        None => {}
    }
    Ok(())
}

fn choose(
    profile: &Profile,
    name: Option<&str>,
    limit: f64,
) -> Result<Vec<FunctionId>, AnnotateError> {
    let mut shares = BTreeMap::<FunctionId, f64>::new();
    for entry in &profile.entries {
        *shares.entry(profile[entry.sampled].function).or_default() +=
            percent(entry.weight.period, profile.totals[entry.event].period);
    }
    let mut sampled: Vec<_> = shares.keys().copied().collect();
    sampled.sort_by(|a, b| shares[b].total_cmp(&shares[a]));
    let Some(name) = name.map(str::trim) else {
        sampled.retain(|id| shares[id] >= limit);
        return Ok(sampled);
    };

    let plain = |function: &Function| {
        let name = function.stable_name().replace("(anonymous namespace)::", "");
        name.split('(').next().unwrap_or_default().to_owned()
    };
    let tests: [&dyn Fn(&Function) -> bool; 3] = [
        &|function| *function.label() == *name.as_bytes(),
        &|function| function.stable_name() == name || plain(function) == name,
        &|function| plain(function).strip_suffix(name).is_some_and(|path| path.ends_with("::")),
    ];
    for test in tests {
        let found: Vec<_> = sampled.iter().copied().filter(|&id| test(&profile[id])).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let known = sampled.iter().map(|&id| plain(&profile[id]));
    let similar = code_image::similar_names(name, known, usize::MAX);
    let mut names: Vec<_> = similar.into_iter().map(|(_, name)| name).collect();
    names.sort_by_key(|known| !known.contains(name));
    names.truncate(3);
    Err(AnnotateError::NoSamples(name.to_owned(), names))
}

struct Listing<'a> {
    annotation: &'a Annotation,
    event: &'a Event,
    options: &'a AnnotateOptions,
}

impl Listing<'_> {
    fn write(&self, function: &Function, out: &mut impl Write) -> io::Result<()> {
        let Self { annotation, event, options } = self;
        let dso = function.dso.as_ref().map(|dso| printable_text(dso.short_name()));
        let field = event.weight_field().map(|field| printable_text(field.as_bytes()));
        let heading = format!(
            " {} |\tSource code & Disassembly of {} for {} ({} samples, percent: local {})",
            if options.show_samples { "Samples" } else { "Percent" },
            dso.unwrap_or_default(),
            printable_text(event.name.as_bytes()),
            annotation.totals[event.index].samples,
            field.map_or("period".into(), |field| format!("sum of '{field}'")),
        );
        writeln!(out, "{heading}\n{}", "-".repeat(heading.len() + 5))?;
        writeln!(out, "         :\n         : {}:", printable_text(&function.label()))?;
        for row in annotation.rows(!options.no_source) {
            match row {
                Row::Source(line) => {
                    writeln!(out, "         : {}", line.row_text(options.full_paths))?
                }
                Row::Instruction(instruction) => {
                    let amount = self.amount(instruction.weights[event.index]);
                    writeln!(out, "{amount} : {}", instruction.row_text(options.show_bytes))?;
                }
            }
        }
        if !options.no_source {
            self.write_summary(out)?;
        }
        writeln!(out)
    }

    /// A line's instructions are often scattered, so its share is given here.
    fn write_summary(&self, out: &mut impl Write) -> io::Result<()> {
        let mut weights = BTreeMap::<&Line, Weight>::new();
        for instruction in &self.annotation.instructions {
            if let Some(line) = instruction.inlined.as_ref().or(instruction.line.as_ref()) {
                *weights.entry(line).or_default() += instruction.weights[self.event.index];
            }
        }
        let mut lines: Vec<_> = weights
            .into_iter()
            .filter(|&(_, weight)| self.share(weight) >= LEAST_IN_SUMMARY)
            .collect();
        lines.sort_by_key(|(_, weight)| Reverse(weight.period));
        if !lines.is_empty() {
            writeln!(out, "\nSorted summary of source lines\n{}", "-".repeat(46))?;
        }
        for (line, weight) in lines {
            let (location, text) = (line.location(self.options.full_paths), line.text.as_deref());
            writeln!(out, "{}  {location}  {}", self.amount(weight), text.unwrap_or_default())?;
        }
        Ok(())
    }

    fn share(&self, weight: Weight) -> f64 {
        percent(weight.period, self.annotation.totals[self.event.index].period)
    }

    fn amount(&self, weight: Weight) -> String {
        let share = self.share(weight);
        let text = if self.options.show_samples {
            format!("{:8}", weight.samples)
        } else {
            format!("{share:8.2}")
        };
        tinted(text, share, self.options.colour)
    }
}
