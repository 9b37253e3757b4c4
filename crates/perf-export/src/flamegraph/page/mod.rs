//! One HTML file with every view of a profile.

mod facts;
mod timeline;

use std::io::{self, Write};

use foldhash::HashMap;
use perf_session::{CodeListing, CodeRow, PlaceId, Profile};
use serde_json::{Value, json};

use self::timeline::Timeline;
use crate::flamegraph::data::{self, Data};
use crate::flamegraph::figures::Figures;
use crate::flamegraph::label::{Xml, shortened, text_of};
use crate::flamegraph::options::FlameOptions;
use crate::flamegraph::packed::Sums;
use crate::flamegraph::stacks::Stacks;
use crate::flamegraph::{bundle, words};

/// With the viewer, this stays under 10 MB.
const DATA_BYTES: usize = 9_700_000;
/// At first the tree may take this much of it. The limits below shrink with that room, and faster.
const TREE_BYTES: usize = 4_500_000;
const MOST_SLICES: f64 = 1000.0;
const MOST_TRACKS: f64 = 200.0;
const MOST_CODE_ROWS: f64 = 12_000.0;
const CODE_COLUMNS: usize = 200;

/// A flame graph, a table of functions with their callers and callees, a timeline of threads and the
/// recording's header and notes, in one HTML file of under 10 MB that loads nothing.
///
/// It has times if the profile was collected with a [`timeline`](perf_session::ProfileOptions::timeline).
#[derive(Debug)]
pub struct Page<'p> {
    /// Each with the events to show.
    profiles: Vec<(&'p Profile, Vec<usize>)>,
    listings: Vec<Vec<CodeListing>>,
    options: FlameOptions,
}

impl<'p> Page<'p> {
    /// For every event that has samples.
    pub fn new(profile: &'p Profile, options: FlameOptions) -> Self {
        let mut has_samples = vec![false; profile.recording.events.len()];
        profile.entries.iter().for_each(|entry| has_samples[entry.event] = true);
        let mut events = Vec::from_iter((0..has_samples.len()).filter(|&it| has_samples[it]));
        if events.is_empty() {
            events.push(0);
        }
        Self { profiles: vec![(profile, events)], listings: Vec::new(), options }
    }

    /// For an event of two profiles, and the change. See [`FlameGraph::of_change`](super::FlameGraph::of_change).
    pub fn of_change(
        before: (&'p Profile, usize),
        after: (&'p Profile, usize),
        options: FlameOptions,
    ) -> Self {
        let profiles = [before, after].map(|(profile, event)| (profile, vec![event])).to_vec();
        Self { profiles, listings: Vec::new(), options }
    }

    /// Adds the code that `list` gives for each profile and its events, the hottest function first.
    #[doc(hidden)]
    pub fn with_code(mut self, list: impl Fn(&Profile, &[usize]) -> Vec<CodeListing>) -> Self {
        self.listings =
            self.profiles.iter().map(|(profile, events)| list(profile, events)).collect();
        self
    }

    /// Writes the file. `out` need not be buffered.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let stacks = match self.profiles.as_slice() {
            [(before, old), (after, new)] => Stacks::of_change((before, old[0]), (after, new[0])),
            profiles => Stacks::of(profiles[0].0, profiles[0].1.clone()),
        };
        let figures = Figures::of_all(&stacks);
        let (data, ()) = data::fit(DATA_BYTES, TREE_BYTES, |room| {
            let data = Data::new(&stacks, &figures, room);
            let detail = (room as f64 / TREE_BYTES as f64).powi(3);
            let profile = |side| self.profile(&data, &figures, side, detail);
            let profiles = (0..self.profiles.len()).map(profile).collect::<io::Result<_>>()?;
            let notes = words::notes(&stacks, &data.tree);
            io::Result::Ok((data.text(&self.options, &notes, profiles), ()))
        })?;
        let (heading, script) = (self.options.heading(), bundle::script_of_page());
        let (title, style, page_style) = (Xml(&heading), bundle::STYLE, bundle::PAGE_STYLE);
        let page = format!(
            r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}{page_style}</style>
<body>
<noscript>This profile is drawn by a script. For a picture that needs none, write an SVG.</noscript>
<script id="data" type="application/json">{data}</script>
<script>
{script}</script>
</html>
"#
        );
        out.write_all(page.as_bytes())?;
        out.flush()
    }

    /// As `ProfileData` in `viewer/data.js`. `detail` is from 0 to 1.
    fn profile(
        &self,
        data: &Data<'_>,
        figures: &[Figures],
        side: usize,
        detail: f64,
    ) -> io::Result<Value> {
        let profile = self.profiles[side].0;
        let part_of = |most: f64| (most * detail).ceil().max(1.0);
        let timeline =
            Timeline::new(profile, part_of(MOST_TRACKS) as usize, part_of(MOST_SLICES) as u64)?;
        let (listings, code_rows) = self.code(data, side, part_of(MOST_CODE_ROWS) as usize);

        let mut ends = vec![None; profile.entries.len()];
        for (stack, &end) in data.stacks.all.iter().zip(&data.tree.ends) {
            if stack.side == side {
                ends[stack.position] = Some(end);
            }
        }
        let mut sums = HashMap::<usize, [Sums; 2]>::default();
        timeline.each_sample(|cell, position, weight| {
            let (entry, Some(end)) = (&profile.entries[position], ends[position]) else { return };
            let [stacks, code] = sums.entry(entry.event).or_default();
            stacks.add(cell, end, weight);
            if let Some(&row) = code_rows.get(&entry.sampled) {
                code.add(cell, row, weight);
            }
        })?;
        let events = figures.iter().filter(|figures| figures.side == side).map(|figures| {
            let [stacks, code] = sums.remove(&figures.event).unwrap_or_default();
            let mut event = data.event(figures, stacks.into_json());
            event["code"] = code.into_json();
            event
        });
        Ok(json!({
            "events": Value::from_iter(events),
            "facts": facts::of(profile),
            "timeline": timeline.to_json(),
            "listings": listings,
        }))
    }

    /// The listings that there is room for, and by sampled place, its position among all their rows.
    fn code(
        &self,
        data: &Data<'_>,
        side: usize,
        most_rows: usize,
    ) -> (Vec<Value>, HashMap<PlaceId, u32>) {
        let (mut listings, mut positions, mut first) = (Vec::new(), HashMap::default(), 0);
        for CodeListing { place, rows, sampled, notes } in
            self.listings.get(side).into_iter().flatten()
        {
            let label = data.position_of(data.stacks.sides[side].label_of(*place));
            if label.is_none() || first + rows.len() > most_rows {
                continue;
            }
            positions.extend(sampled.iter().map(|&(place, row)| (place, (first + row) as u32)));
            let notes = Vec::from_iter(notes.iter().map(|note| text_of(note.as_bytes())));
            let count = rows.len();
            let rows = Value::from_iter(rows.iter().map(code_row));
            listings.push(json!({ "label": label, "first": first, "rows": rows, "notes": notes }));
            first += count;
        }
        (listings, positions)
    }
}

/// As `CodeRow` in `viewer/data.js`.
fn code_row(row: &CodeRow) -> Value {
    let text = |text: &str| shortened(&text_of(text.as_bytes()), CODE_COLUMNS);
    let (address, instruction) = row.instruction.clone().unzip();
    json!({
        "address": address.map(|address| format!("{address:x}")),
        "instruction": instruction.as_deref().map(text),
        "followsGap": row.follows_gap,
        "file": row.line.as_ref().map(|(file, _)| text(file)),
        "line": row.line.as_ref().map(|&(_, number)| number),
        "source": row.source.as_deref().map(text),
        "inlined": row.inlined.as_deref().map(text),
    })
}
