//! Merges stacks into a tree, and lists it in the order of drawing. Nothing here recurses, as a
//! stack may be of any depth.

use std::ops::{AddAssign, Range};

use foldhash::HashMap;

use super::FrameKind;
use super::label::Label;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Amount {
    pub(super) weight: u64,
    pub(super) samples: u64,
    /// The weight that a differential graph compares with.
    pub(super) before: u64,
}

/// Lists of labels, which are sorted to be merged: a table of all branches would take several
/// times the time and memory where stacks are deep.
#[derive(Debug)]
pub(super) struct Stacks {
    labels: Vec<Label>,
    label_numbers: HashMap<FrameKind, HashMap<Box<[u8]>, u32>>,
    frames: Vec<u32>,
    /// Each a part of `frames`.
    stacks: Vec<(Range<usize>, Amount)>,
}

/// Each node is followed by its descendants, and siblings are in the order of their names.
pub(super) struct Tree<'s> {
    /// Those that some node has, in the order of first use.
    pub(super) labels: Vec<&'s Label>,
    pub(super) nodes: Vec<Node>,
}

pub(super) struct Node {
    pub(super) label: u32,
    pub(super) depth: u32,
    /// The position after its last descendant.
    pub(super) end: usize,
    /// The weight to its left.
    pub(super) offset: u64,
    /// Of the stacks that end here.
    pub(super) own: Amount,
    pub(super) total: Amount,
}

impl Stacks {
    pub(super) fn new() -> Self {
        Self {
            labels: vec![Label::new(b"all", FrameKind::Thread)],
            label_numbers: HashMap::default(),
            frames: Vec::new(),
            stacks: Vec::new(),
        }
    }

    pub(super) fn label(&mut self, name: &[u8], kind: FrameKind) -> u32 {
        let numbers = self.label_numbers.entry(kind).or_default();
        numbers.get(name).copied().unwrap_or_else(|| {
            let number = self.labels.len() as u32;
            self.labels.push(Label::new(name, kind));
            numbers.insert(name.into(), number);
            number
        })
    }

    pub(super) fn add(&mut self, labels: impl Iterator<Item = u32>, amount: Amount) {
        if amount == Amount::default() {
            return;
        }
        let start = self.frames.len();
        self.frames.extend(labels);
        self.stacks.push((start..self.frames.len(), amount));
    }

    /// In the order of their labels' names, and each after the longer ones that it begins.
    fn sorted(&self) -> Vec<(&[u32], Amount)> {
        let mut by_name: Vec<_> = (0..self.labels.len()).collect();
        by_name.sort_by_key(|&label| &self.labels[label]);
        let mut ranks = vec![0; by_name.len()];
        by_name.into_iter().enumerate().for_each(|(rank, label)| ranks[label] = rank);
        let mut stacks: Vec<_> =
            self.stacks.iter().map(|(at, amount)| (&self.frames[at.clone()], *amount)).collect();
        stacks.sort_unstable_by(|(a, _), (b, _)| {
            let shared = shared_length(a, b);
            let rank = |stack: &[u32]| {
                stack.get(shared).map_or(usize::MAX, |&label| ranks[label as usize])
            };
            rank(a).cmp(&rank(b))
        });
        stacks
    }

    pub(super) fn tree(&self) -> Tree<'_> {
        let node = |label, depth: usize, offset| {
            let (own, total) = Default::default();
            Node { label, depth: depth as u32, end: 0, offset, own, total }
        };
        // The positions of the nodes from the root to the end of the latest stack.
        let (mut nodes, mut path) = (vec![node(0, 0, 0)], vec![0]);
        let (mut latest, mut offset) = ([].as_slice(), 0);
        for (stack, amount) in self.sorted() {
            let shared = shared_length(latest, stack);
            close(&mut nodes, &mut path, shared + 1);
            for &label in &stack[shared..] {
                nodes.push(node(label, path.len(), offset));
                path.push(nodes.len() - 1);
            }
            let last = &mut nodes[path[stack.len()]];
            last.own += amount;
            last.total += amount;
            (latest, offset) = (stack, offset.saturating_add(amount.weight));
        }
        close(&mut nodes, &mut path, 0);

        let labels = &self.labels;
        // A name that is not drawn, such as another event's, stays out of the file.
        let (mut used, mut numbers) = (Vec::new(), vec![None; labels.len()]);
        for node in &mut nodes {
            node.label = *numbers[node.label as usize].get_or_insert_with(|| {
                used.push(&labels[node.label as usize]);
                used.len() as u32 - 1
            });
        }
        Tree { labels: used, nodes }
    }
}

fn shared_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Completes the nodes of `path` beyond its first `length`, which get no more descendants.
fn close(nodes: &mut [Node], path: &mut Vec<usize>, length: usize) {
    while let Some(position) = (path.len() > length).then(|| path.pop()).flatten() {
        nodes[position].end = nodes.len();
        let total = nodes[position].total;
        path.last().into_iter().for_each(|&parent| nodes[parent].total += total);
    }
}

impl Tree<'_> {
    pub(super) fn total(&self) -> Amount {
        self.nodes[0].total
    }

    pub(super) fn label(&self, node: &Node) -> &Label {
        self.labels[node.label as usize]
    }
}

impl Amount {
    pub(super) fn change(self) -> f64 {
        self.weight as f64 - self.before as f64
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.weight = self.weight.saturating_add(other.weight);
        self.samples = self.samples.saturating_add(other.samples);
        self.before = self.before.saturating_add(other.before);
    }
}
