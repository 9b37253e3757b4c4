//! Writes each of the chosen functions as text.

use std::io::{self, Write};

use perf_session::{Profile, printable_text};

use super::listing::Listing;
use super::notes::Notes;
use super::{AnnotateOptions, Annotator, NoCode, Subject, choose, compact};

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
    for Subject { function: id, event_sets } in choose(profile, name, options)? {
        let annotation = match annotator.annotate(profile, id) {
            Ok(annotation) => annotation,
            Err(reason) => {
                failures.push(AnnotateError::NoCode(printable_text(&profile[id].label()), reason));
                continue;
            }
        };
        annotation.notes.iter().filter(|_| !options.no_source).for_each(|note| notes.add(note));
        for event_set in &event_sets {
            let listing = Listing { annotation: &annotation, event_set, options };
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
