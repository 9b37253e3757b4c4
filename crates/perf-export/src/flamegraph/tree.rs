//! Merges stacks into a tree, and lists it in the order of drawing. Nothing here recurses, as a
//! stack may be of any depth.

use std::ops::AddAssign;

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

/// A tree that grows. The root is the first branch, and a parent comes before its children.
#[derive(Debug)]
pub(super) struct Stacks {
    labels: Vec<Label>,
    label_numbers: HashMap<FrameKind, HashMap<Box<[u8]>, u32>>,
    branches: Vec<Branch>,
    /// By parent and label.
    children: HashMap<(u32, u32), u32>,
}

#[derive(Debug, Default)]
struct Branch {
    parent: u32,
    label: u32,
    own: Amount,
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
            branches: vec![Branch::default()],
            children: HashMap::default(),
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
        let last = labels.fold(0, |parent, label| {
            *self.children.entry((parent, label)).or_insert_with(|| {
                self.branches.push(Branch { parent, label, own: Amount::default() });
                self.branches.len() as u32 - 1
            })
        });
        self.branches[last as usize].own += amount;
    }

    pub(super) fn tree(&self) -> Tree<'_> {
        let Self { branches, labels, .. } = self;
        // The total and the number of nodes of each subtree.
        let mut sums: Vec<_> = branches.iter().map(|branch| (branch.own, 1)).collect();
        for (index, branch) in branches.iter().enumerate().skip(1).rev() {
            let (total, size) = sums[index];
            let parent = &mut sums[branch.parent as usize];
            parent.0 += total;
            parent.1 += size;
        }

        let mut by_parent: Vec<_> = (1..branches.len()).collect();
        by_parent.sort_by_key(|&index| {
            let Branch { parent, label, .. } = branches[index];
            (parent, &labels[label as usize])
        });
        let node = |index: usize, depth, position: usize, offset| {
            let (Branch { label, own, .. }, (total, size)) = (&branches[index], sums[index]);
            Node { label: *label, depth, end: position + size, offset, own: *own, total }
        };
        let mut nodes: Vec<_> = branches.iter().map(|_| node(0, 0, 0, 0)).collect();
        let mut positions = vec![0; branches.len()];
        for siblings in by_parent.chunk_by(|&a, &b| branches[a].parent == branches[b].parent) {
            let parent = positions[branches[siblings[0]].parent as usize];
            let Node { depth, mut offset, .. } = nodes[parent];
            let mut position = parent + 1;
            for &index in siblings {
                positions[index] = position;
                nodes[position] = node(index, depth + 1, position, offset);
                offset = offset.saturating_add(nodes[position].total.weight);
                position = nodes[position].end;
            }
        }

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
