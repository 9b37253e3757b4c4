//! Flame graphs, each one SVG file.
//!
//! The file holds a finished picture, for viewers that run no scripts, and all stacks as data, from
//! which `viewer.js` draws the picture again at any width and zoom.

mod data;
mod label;
mod layout;
mod palette;
mod svg;
mod tree;

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use perf_session::{Function, Profile, Weight};

use self::tree::{Amount, Stacks};
use crate::frame_kind::{FrameKind, cut_frame};
use crate::weight_field;

/// Stacks, merged from their roots and drawn as boxes as wide as the sums of their periods. Each
/// starts with its thread's name and then, if it was cut, a frame that says why. The profile's
/// [notes](Profile::notes) stand above them.
#[derive(Debug)]
pub struct FlameGraph {
    options: FlameOptions,
    /// What the weights count. Those in `ns` are shown as times.
    unit: String,
    stacks: Stacks,
    is_differential: bool,
    /// What is wrong with the data, a line each.
    notes: Vec<String>,
}

/// How a [`FlameGraph`] is drawn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlameOptions {
    /// The heading.
    pub title: String,
    /// Merges stacks from their innermost frames, so that each function carries its callers.
    pub reverse: bool,
    /// Hangs the graph from the top.
    pub inverted: bool,
    /// In a differential graph, compares the weights themselves, and not their shares.
    pub absolute: bool,
}

impl FlameGraph {
    /// The samples of the event at this position.
    pub fn new(profile: &Profile, event: usize, options: FlameOptions) -> Self {
        let mut graph =
            Self { notes: notes("Warning", profile), ..Self::empty(profile, event, options) };
        let name = |function: &Function| function.label().into_owned();
        graph.add(profile, event, None, name, |Weight { samples, period }| Amount {
            weight: period,
            samples,
            before: 0,
        });
        graph
    }

    /// Compares an event of two profiles. Boxes are as wide as `after`, and are coloured by how far
    /// that is from `before`. Functions are matched by [`Function::stable_name`].
    pub fn of_change(
        (before, old_event): (&Profile, usize),
        (after, event): (&Profile, usize),
        options: FlameOptions,
    ) -> Self {
        let (old_total, total) = (before.totals[old_event].period, after.totals[event].period);
        let scale = if options.absolute { 1.0 } else { total as f64 / old_total.max(1) as f64 };
        let notes = [notes("Earlier recording", before), notes("Later recording", after)].concat();
        let mut graph = Self { is_differential: true, notes, ..Self::empty(after, event, options) };
        // Two builds of a program often have two names, and then so do their threads.
        let is_gone = |comm: &&[u8]| after.threads.iter().all(|thread| *thread.comm != **comm);
        let renamed = busiest(before, old_event).filter(is_gone).zip(busiest(after, event));
        let name = |function: &Function| function.stable_name().into_bytes();
        graph.add(before, old_event, renamed, name, |weight| Amount {
            before: (weight.period as f64 * scale).round() as u64,
            ..Amount::default()
        });
        graph.add(after, event, None, name, |Weight { samples, period }| Amount {
            weight: period,
            samples,
            before: 0,
        });
        graph
    }

    /// Writes the graph as an SVG file that needs no other. `out` need not be buffered.
    pub fn write_svg(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        svg::write(self, &mut out)?;
        out.flush()
    }

    fn empty(profile: &Profile, event: usize, options: FlameOptions) -> Self {
        let event = &profile.recording.events[event];
        let unit = match weight_field::description(event) {
            Some(field) => format!("in {field}"),
            None if event.counts_time() => "ns".into(),
            None => event.name.clone(),
        };
        let unit = label::text_of(unit.as_bytes());
        Self { options, unit, stacks: Stacks::new(), is_differential: false, notes: Vec::new() }
    }

    /// The height of all that stands above the boxes.
    fn header_height(&self) -> f64 {
        layout::HEADER + self.notes.len() as f64 * layout::ROW
    }

    fn add(
        &mut self,
        profile: &Profile,
        event: usize,
        renamed_thread: Option<(&[u8], &[u8])>,
        name: impl Fn(&Function) -> Vec<u8>,
        amount: impl Fn(Weight) -> Amount,
    ) {
        let stacks = &mut self.stacks;
        let threads: Vec<_> = (profile.threads.iter())
            .map(|thread| match renamed_thread {
                Some((old, new)) if *old == *thread.comm => stacks.label(new, FrameKind::Thread),
                _ => stacks.label(&thread.comm, FrameKind::Thread),
            })
            .collect();
        let functions: Vec<_> = (profile.functions.iter())
            .map(|function| stacks.label(&name(function), FrameKind::of(function)))
            .collect();
        for entry in profile.entries.iter().filter(|entry| entry.event == event) {
            let cut = cut_frame(entry.stack_end)
                .map(|name| stacks.label(name.as_bytes(), FrameKind::Cut));
            let calls = profile.functions_of(entry).rev().map(|id| functions[id.index()]);
            let labels = [threads[entry.thread.index()]].into_iter().chain(cut).chain(calls);
            if self.options.reverse {
                stacks.add(labels.rev(), amount(entry.weight));
            } else {
                stacks.add(labels, amount(entry.weight));
            }
        }
    }
}

fn notes(heading: &str, profile: &Profile) -> Vec<String> {
    let line = |note: &String| label::text_of(format!("{heading}: {note}").as_bytes());
    profile.notes().iter().map(line).collect()
}

/// The thread name with the most samples.
fn busiest(profile: &Profile, event: usize) -> Option<&[u8]> {
    let mut samples = HashMap::<&[u8], u64>::new();
    for entry in profile.entries.iter().filter(|entry| entry.event == event) {
        *samples.entry(&profile[entry.thread].comm).or_default() += entry.weight.samples;
    }
    samples.into_iter().max_by_key(|&(comm, samples)| (samples, comm)).map(|(comm, _)| comm)
}
