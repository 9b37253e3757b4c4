//! Chooses the functions to annotate, and writes each as text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use perf_session::{Function, FunctionId, Profile, printable_text};

use super::listing::Listing;
use super::notes::Notes;
use super::{AnnotateOptions, Annotator, NoCode, compact};
use crate::model::percent;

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
        let recording = &profile.recording;
        let groups =
            if options.group { recording.groups() } else { recording.events.chunks(1).collect() };
        for events in groups {
            if events.iter().all(|event| annotation.totals[event.index].samples == 0) {
                continue;
            }
            let listing = Listing { annotation: &annotation, events, options };
            if options.compact {
                compact::write(&listing, &profile[id], &mut out)?;
            } else {
                listing.write(&profile[id], &mut out)?;
            }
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
