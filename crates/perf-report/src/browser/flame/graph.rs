//! The boxes of the flame view, and the amounts behind them.

use std::cmp::Reverse;

use perf_session::{Entry, FunctionId, Profile};

use crate::browser::scope::Scope;
use crate::model::{CallTree, FrameDetail, Node, Walk, percent};

/// A box with less than one part in this many is left out, until it is asked for.
const RESOLUTION: u64 = 20_000;

pub(super) struct Graph {
    pub(super) tree: CallTree,
    /// The positions of the entries that are drawn.
    entries: Vec<usize>,
    /// The period that shares are of, which no zoom changes.
    whole: u64,
    /// By function.
    periods: Vec<Periods>,
    has_every_box: bool,
}

/// What a function comes to, wherever it was called from.
#[derive(Clone, Copy, Default)]
pub(super) struct Periods {
    /// Of the samples that fell in it.
    pub(super) own: u64,
    /// Of those with it anywhere in their stack.
    pub(super) total: u64,
}

/// The functions that a search finds.
pub(super) struct Matches {
    by_function: Vec<bool>,
    /// Of the stacks that have any of them, each counted once.
    pub(super) period: u64,
}

impl Graph {
    pub(super) fn new(profile: &Profile, event: usize, scope: &Scope) -> Self {
        let is_drawn = |entry: &Entry| {
            let sampled = &profile[profile[entry.sampled].function];
            entry.event == event && scope.holds(profile, entry) && scope.shows(sampled)
        };
        let entries: Vec<_> =
            (0..profile.entries.len()).filter(|&index| is_drawn(&profile.entries[index])).collect();
        let least = period_of(entries_at(profile, &entries)) / RESOLUTION;
        Self {
            tree: tree_of(profile, &entries, least),
            whole: profile.totals[event].period,
            periods: periods_by_function(profile, &entries),
            entries,
            has_every_box: least == 0,
        }
    }

    /// Brings back the boxes that were too light. They come after their siblings, so a path stays
    /// valid.
    pub(super) fn add_light_boxes(&mut self, profile: &Profile) {
        if !self.has_every_box {
            self.tree = tree_of(profile, &self.entries, 0);
            self.has_every_box = true;
        }
    }

    pub(super) fn share(&self, period: u64) -> f64 {
        percent(period, self.whole)
    }

    pub(super) fn periods(&self, function: FunctionId) -> Periods {
        self.periods[function.index()]
    }

    /// `None` if there is no search.
    pub(super) fn search(&self, profile: &Profile, scope: &Scope) -> Option<Matches> {
        if scope.search.is_empty() {
            return None;
        }
        let functions = profile.functions.iter();
        let by_function: Vec<_> =
            functions.map(|function| scope.search.matches(&function.label())).collect();
        let matched = entries_at(profile, &self.entries).filter(|entry| {
            profile.functions_of(entry).any(|function| by_function[function.index()])
        });
        Some(Matches { period: period_of(matched), by_function })
    }

    /// The boxes of some functions, the widest first. Of equal ones, a caller comes first.
    pub(super) fn boxes(&self, is_wanted: impl Fn(FunctionId) -> bool) -> Vec<&Node> {
        let nodes = self.tree.descend().map(|(_, node)| node);
        let mut boxes: Vec<_> = nodes.filter(|node| is_wanted(node.function)).collect();
        boxes.sort_by_key(|node| Reverse(node.weight.period));
        boxes
    }

    /// Where one of this graph's boxes is, as a position among siblings for each depth.
    pub(super) fn path_to(&self, target: &Node) -> Vec<usize> {
        let mut path = Vec::new();
        for (depth, node) in self.tree.descend() {
            path.truncate(depth + 1);
            match path.get_mut(depth) {
                Some(position) => *position += 1,
                None => path.push(0),
            }
            if std::ptr::eq(node, target) {
                break;
            }
        }
        path
    }

    /// The boxes on a path, the outermost first.
    pub(super) fn along(&self, path: &[usize]) -> Vec<&Node> {
        let mut siblings = self.tree.roots();
        let descend = |&position: &usize| {
            let node = &siblings[position];
            siblings = self.tree.children(node);
            node
        };
        path.iter().map(descend).collect()
    }
}

impl Matches {
    pub(super) fn contains(&self, function: FunctionId) -> bool {
        self.by_function[function.index()]
    }
}

fn entries_at<'p>(profile: &'p Profile, positions: &[usize]) -> impl Iterator<Item = &'p Entry> {
    positions.iter().map(|&position| &profile.entries[position])
}

fn period_of<'p>(entries: impl Iterator<Item = &'p Entry>) -> u64 {
    entries.map(|entry| entry.weight.period).fold(0, u64::saturating_add)
}

fn tree_of(profile: &Profile, entries: &[usize], least: u64) -> CallTree {
    let paths = entries_at(profile, entries).map(|entry| (profile.stack(entry), entry.weight));
    let frames = FrameDetail::Function.keys(profile);
    CallTree::new(paths.collect(), &frames, Walk::Callees, |_| least)
}

fn periods_by_function(profile: &Profile, entries: &[usize]) -> Vec<Periods> {
    let mut periods = vec![Periods::default(); profile.functions.len()];
    // A stack that passes through a function twice counts once.
    let mut last_counted = vec![None; profile.functions.len()];
    for (position, entry) in entries_at(profile, entries).enumerate() {
        let sampled = &mut periods[profile[entry.sampled].function.index()];
        sampled.own = sampled.own.saturating_add(entry.weight.period);
        for function in profile.functions_of(entry).map(FunctionId::index) {
            if last_counted[function].replace(position) != Some(position) {
                let total = &mut periods[function].total;
                *total = total.saturating_add(entry.weight.period);
            }
        }
    }
    periods
}
