//! The code of the hottest functions, for a view that is not this crate's.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use perf_session::{CodeKind, CodeListing, CodeRow, FunctionId, PlaceId, Profile, printable_text};
use symbolizer::{Placement, RuntimeAddr};

use super::AnnotateOptions;
use super::model::{Annotation, Annotator, Instruction};
use super::notes::NoteKind;

const MOST_FUNCTIONS: usize = 40;
/// How many instructions are kept on each side of a sampled one.
const CONTEXT: usize = 3;

/// The hottest first, of a profile that was collected `by_sampled_address`. With `no_source`, lines
/// have their numbers and no text.
pub fn hot_listings(
    profile: &Profile,
    events: &[usize],
    options: &AnnotateOptions,
) -> Vec<CodeListing> {
    let mut functions = BTreeMap::<FunctionId, (f64, Vec<PlaceId>)>::new();
    for entry in profile.entries.iter().filter(|entry| events.contains(&entry.event)) {
        let (share, places) = functions.entry(profile[entry.sampled].function).or_default();
        *share += entry.weight.period as f64 / profile.totals[entry.event].period.max(1) as f64;
        places.push(entry.sampled);
    }
    functions.retain(|&id, _| !matches!(profile[id].kind, CodeKind::Waiting(_)));
    let mut hottest = Vec::from_iter(functions);
    hottest.sort_by_key(|(_, (share, _))| Reverse(share.to_bits()));

    let mut annotator = Annotator::new(options);
    let listing = |(function, (_, mut places)): (FunctionId, (f64, Vec<PlaceId>))| {
        places.sort_unstable();
        places.dedup();
        let mut listing = match annotator.annotate(profile, function) {
            Ok(annotation) => of_instructions(profile, &places, annotation, options),
            Err(reason) => {
                let mut listing = of_lines(profile, &places, &mut annotator);
                if profile.recording.stored.is_some() {
                    listing.notes.push("A data set has no instructions".into());
                } else if profile[function].kind != CodeKind::Interpreted {
                    listing.notes.push(format!("There are no instructions, as {reason}"));
                }
                listing
            }
        };
        if options.no_source {
            listing.rows.iter_mut().for_each(|row| row.source = None);
        }
        listing
    };
    hottest.into_iter().take(MOST_FUNCTIONS).map(listing).collect()
}

fn of_instructions(
    profile: &Profile,
    places: &[PlaceId],
    Annotation { instructions, notes, .. }: Annotation,
    options: &AnnotateOptions,
) -> CodeListing {
    let position_of = |place: PlaceId| {
        let address = profile[place].link_address;
        instructions.partition_point(|it| Some(it.address) <= address).saturating_sub(1)
    };
    let mut is_kept = vec![false; instructions.len()];
    for position in places.iter().map(|&place| position_of(place)) {
        let around = is_kept.iter_mut().take(position + CONTEXT + 1);
        around.skip(position.saturating_sub(CONTEXT)).for_each(|is_kept| *is_kept = true);
    }
    let kept = Vec::from_iter((0..instructions.len()).filter(|&position| is_kept[position]));
    let row = |&position: &usize| {
        let Instruction { address, text, line, inlined, .. } = &instructions[position];
        let inlined = inlined.as_ref().map(|line| {
            format!("{} at {}", line.function.as_deref().unwrap_or("inlined"), line.location(false))
        });
        CodeRow {
            instruction: Some((*address, text.clone())),
            follows_gap: position > 0 && !is_kept[position - 1],
            line: line.as_ref().map(|line| (file_name(&line.file), line.number)),
            source: line.as_ref().and_then(|line| line.text.clone()),
            inlined,
        }
    };
    let row_of = |&place: &PlaceId| Some((place, kept.binary_search(&position_of(place)).ok()?));
    let notes =
        notes.into_iter().filter(|note| note.kind == NoteKind::NoLines || !options.no_source);
    CodeListing {
        place: places[0],
        rows: kept.iter().map(row).collect(),
        sampled: places.iter().filter_map(row_of).collect(),
        notes: notes.map(|note| note.text).collect(),
    }
}

/// For code that has no file of its own, such as Python's, whose offsets count from its start.
fn of_lines(profile: &Profile, places: &[PlaceId], annotator: &mut Annotator) -> CodeListing {
    let line_of = |place: PlaceId| {
        let (offset, dso) =
            (profile[place].offset?, profile[profile[place].function].dso.as_ref()?);
        let start = Placement { start: RuntimeAddr(0), file_offset: 0 };
        let frame = dso.module().source_frames(start, RuntimeAddr(offset)).pop()?;
        frame.file.zip(frame.line.filter(|&number| number > 0))
    };
    let mut lines = BTreeMap::<_, Vec<PlaceId>>::new();
    for &place in places {
        lines.entry(line_of(place)).or_default().push(place);
    }
    let (mut rows, mut sampled) = (Vec::new(), HashMap::default());
    for (line, places) in lines {
        let Some((file, number)) = line else { continue };
        sampled.extend(places.into_iter().map(|place| (place, rows.len())));
        let (line, source) =
            (Some((file_name(&file), number)), annotator.source_line(&file, number));
        rows.push(CodeRow { line, source, ..CodeRow::default() });
    }
    CodeListing {
        place: places[0],
        rows,
        sampled: sampled.into_iter().collect(),
        notes: Vec::new(),
    }
}

fn file_name(path: &Path) -> String {
    printable_text(path.file_name().unwrap_or(path.as_os_str()).as_encoded_bytes())
}
