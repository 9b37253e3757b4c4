//! All that the viewer is given, as the JSON that `viewer/data.js` declares as `Data`.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::figures::Figures;
use super::label::text_of;
use super::options::FlameOptions;
use super::packed::packed;
use super::stacks::Stacks;
use super::tree::Tree;
use super::{layout, palette, words};
use crate::frame_kind::FrameKind;

/// This many of the functions with the most self weight are listed even if all their frames are folded.
const HOTTEST: usize = 50;

pub(super) struct Data<'d> {
    pub(super) stacks: &'d Stacks<'d>,
    pub(super) tree: Tree,
    /// Those that are in the file, in the order of drawing. Others, such as another event's, stay out.
    labels: Vec<u32>,
    /// By label, its position among those.
    positions: Vec<Option<u32>>,
}

impl<'d> Data<'d> {
    /// `room` is the bytes for the tree and its labels.
    pub(super) fn new(stacks: &'d Stacks<'d>, figures: &[Figures], room: usize) -> Self {
        let hottest = Vec::from_iter(figures.iter().flat_map(|Figures { own, .. }| {
            let mut sampled = Vec::from_iter((0..own.len()).filter(|&label| own[label] > 0));
            sampled.sort_by_key(|&label| Reverse(own[label]));
            sampled.into_iter().take((HOTTEST / figures.len()).max(1)).map(|label| label as u32)
        }));
        let tree = Tree::grow(stacks, room, &hottest);
        let mut is_used = vec![false; stacks.labels.len()];
        let drawn = tree.nodes.iter().map(|node| node.label);
        drawn.chain(hottest).for_each(|label| is_used[label as usize] = true);
        let mut labels = stacks.labels_in_order();
        labels.retain(|&label| is_used[label as usize]);
        let mut positions = vec![None; is_used.len()];
        (0..)
            .zip(&labels)
            .for_each(|(position, &label)| positions[label as usize] = Some(position));
        Self { stacks, tree, labels, positions }
    }

    /// A label's number in the file.
    pub(super) fn position_of(&self, label: u32) -> Option<u32> {
        self.positions[label as usize]
    }

    /// As `EventData`, given its samples by node.
    pub(super) fn event(&self, figures: &Figures, stacks: Value) -> Value {
        let event = &self.stacks.sides[figures.side].profile.recording.events[figures.event];
        let of_label = |&label: &u32| [figures.own[label as usize], figures.total[label as usize]];
        json!({
            "name": text_of(event.name.as_bytes()),
            "unit": words::unit(event),
            "measure": words::measure(event),
            "wait": event.wait().map(|wait| FrameKind::of_wait(wait).description()),
            "figures": packed(self.labels.iter().flat_map(of_label)),
            "stacks": stacks,
        })
    }

    /// The whole, as text that is safe inside an element of HTML or XML.
    pub(super) fn text(&self, options: &FlameOptions, notes: &[String], profiles: Value) -> String {
        let label = |&label: &u32| {
            let label = &self.stacks.labels[label as usize];
            json!([label.kind.meaning(), palette::fill_of(label), label.library, label.forms()])
        };
        // Each node says how many of those before it are complete.
        let mut next_depth = 0;
        let nodes = self.tree.nodes.iter().flat_map(|node| {
            let ended = std::mem::replace(&mut next_depth, node.depth + 1) - node.depth;
            [ended, self.position_of(node.label).unwrap_or(0)].map(u64::from)
        });
        let data = json!({
            "title": options.heading(),
            "inverted": options.inverted,
            "reverse": options.reverse,
            "absolute": options.absolute,
            "isTreeReversed": self.stacks.is_reversed,
            "settings": settings(),
            "notes": notes,
            "labels": Value::from_iter(self.labels.iter().map(label)),
            "nodes": packed(nodes),
            "profiles": profiles,
        });
        data.to_string().replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
    }
}

/// Makes a file's data with ever less `room`, until it has at most `limit` bytes.
pub(super) fn fit<T, E>(
    limit: usize,
    mut room: usize,
    make: impl Fn(usize) -> Result<(String, T), E>,
) -> Result<(String, T), E> {
    loop {
        let made = make(room)?;
        if made.0.len() <= limit || room == 0 {
            return Ok(made);
        }
        room = (room as f64 * (0.9 * limit as f64 / made.0.len() as f64).min(0.75)) as usize;
    }
}

fn settings() -> Value {
    json!({
        "changeFills": palette::CHANGES,
        "leastFullChange": palette::LEAST_FULL_CHANGE,
        "sharedFill": palette::SHARED,
        "blockedFill": FrameKind::Blocked.shades()[0],
        "runnableFill": FrameKind::Runnable.shades()[0],
        "row": layout::ROW,
        "column": layout::COLUMN,
        "padding": layout::PADDING,
        "narrowest": layout::NARROWEST,
        "widestShared": layout::WIDEST_SHARED,
        "faintest": layout::FAINTEST,
    })
}
