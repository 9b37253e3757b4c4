//! Merges stacks into a tree of a bounded size. Nothing here recurses, as a stack may be of any depth.
//!
//! The tree grows from its root, the heaviest node first, until its room in the file is used up. What
//! is left of a stack then becomes one `[folded]` node, so every node that is there has its whole weight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::stacks::{FOLDED, ROOT, Stacks};

/// About what a node takes in the file.
const NODE_BYTES: usize = 5;

/// Each node is followed by its descendants, and siblings are in the order of their labels.
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    /// By stack, the node at which it ends.
    pub(super) ends: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) label: u32,
    pub(super) depth: u32,
}

/// The stacks that begin alike, which are those from `start` to `end` in the growth's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    /// The bits of a positive float, which are ordered as it is.
    share: u64,
    depth: Reverse<u32>,
    start: u32,
    end: u32,
    label: u32,
}

struct Growth<'s> {
    stacks: &'s Stacks<'s>,
    /// By label, its position in the order of drawing.
    ranks: Vec<u32>,
    /// The stacks' positions, each with its next label while its branch is being split.
    order: Vec<(Option<u32>, u32)>,
    waiting: BinaryHeap<Branch>,
    taken: Vec<Branch>,
    /// By stack, the deepest of `taken` that it has.
    ends: Vec<u32>,
}

impl Tree {
    /// `room` is the bytes for its nodes and their labels.
    pub(super) fn grow(stacks: &Stacks<'_>, mut room: usize) -> Self {
        let mut growth = Growth::new(stacks);
        // A label costs nothing once it is in the file.
        let mut prices = vec![None; stacks.labels.len()];
        while let Some(branch) = growth.waiting.pop() {
            let label = branch.label as usize;
            let price = prices[label].get_or_insert_with(|| stacks.labels[label].bytes());
            if let Some(left) = room.checked_sub(NODE_BYTES + *price) {
                (room, *price) = (left, 0);
                growth.take(branch);
            }
        }
        growth.into_tree()
    }
}

impl<'s> Growth<'s> {
    fn new(stacks: &'s Stacks<'s>) -> Self {
        let mut ranks = vec![0; stacks.labels.len()];
        (0..).zip(stacks.labels_in_order()).for_each(|(rank, label)| ranks[label as usize] = rank);
        let count = stacks.all.len() as u32;
        let mut growth = Self {
            stacks,
            ranks,
            order: (0..count).map(|stack| (None, stack)).collect(),
            waiting: BinaryHeap::new(),
            taken: Vec::new(),
            ends: vec![0; stacks.all.len()],
        };
        growth.take(Branch { share: 0, depth: Reverse(0), start: 0, end: count, label: ROOT });
        growth
    }

    /// Makes it a node, and has its children wait for their turn.
    fn take(&mut self, branch: Branch) {
        let (stacks, ranks, Reverse(depth)) = (self.stacks, &self.ranks, branch.depth);
        let members = &mut self.order[branch.start as usize..branch.end as usize];
        for (next, stack) in members.iter_mut() {
            *next = stacks.label_at(&stacks.all[*stack as usize], depth as usize);
            self.ends[*stack as usize] = self.taken.len() as u32;
        }
        members.sort_unstable_by_key(|(next, _)| next.map(|label| ranks[label as usize]));
        let mut start = branch.start;
        for alike in members.chunk_by(|one, next| one.0 == next.0) {
            let end = start + alike.len() as u32;
            if let Some(label) = alike[0].0 {
                let share: f64 = alike.iter().map(|&(_, it)| stacks.all[it as usize].share).sum();
                let (share, depth) = (share.to_bits(), Reverse(depth + 1));
                self.waiting.push(Branch { share, depth, start, end, label });
            }
            start = end;
        }
        self.taken.push(branch);
    }

    fn into_tree(self) -> Tree {
        let Self { stacks, mut taken, mut ends, .. } = self;
        let mut folded_children = vec![None; taken.len()];
        for (stack, end) in stacks.all.iter().zip(&mut ends) {
            let parent = taken[*end as usize];
            if stack.len() > parent.depth.0 as usize {
                *end = *folded_children[*end as usize].get_or_insert_with(|| {
                    let depth = Reverse(parent.depth.0 + 1);
                    taken.push(Branch { depth, start: parent.end, label: FOLDED, ..parent });
                    taken.len() as u32 - 1
                });
            }
        }
        // A folded node starts where its parent ends: after that one's descendants, and before the rest.
        let mut order = Vec::from_iter(0..taken.len() as u32);
        order.sort_unstable_by_key(|&branch| {
            let Branch { start, depth, label, .. } = taken[branch as usize];
            if label == FOLDED { (start, None, Some(depth)) } else { (start, Some(depth.0), None) }
        });
        let mut positions = vec![0; taken.len()];
        (0..).zip(&order).for_each(|(position, &branch)| positions[branch as usize] = position);
        ends.iter_mut().for_each(|end| *end = positions[*end as usize]);
        let branches = order.into_iter().map(|branch| taken[branch as usize]);
        Tree {
            nodes: branches.map(|it| Node { label: it.label, depth: it.depth.0 }).collect(),
            ends,
        }
    }
}
