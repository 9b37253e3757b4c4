//! Merges stacks into a tree of a bounded size. Nothing here recurses, as a stack may be of any depth.
//!
//! The tree grows from its root, the heaviest node first, until its room in the file is used up. What
//! is left of a stack then becomes a `[folded]` node, with the sampled function on top. So every node that is
//! there has its whole weight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::stacks::{FOLDED, ROOT, Stacks};

/// About what a node takes in the file.
const NODE_BYTES: usize = 5;
/// A browser adds up this many within a tenth of a second.
const MOST_BRANCHES: usize = 550_000;

/// Each node is followed by its descendants, and siblings are in the order of their labels.
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    /// By stack, the node at which it ends.
    pub(super) ends: Vec<u32>,
    /// By stack, how many of its frames have no nodes of their own.
    pub(super) folded_frames: Vec<u32>,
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
    /// `room` is the bytes for its nodes and their labels, except the `free` ones.
    pub(super) fn grow(stacks: &Stacks<'_>, mut room: usize, free: &[u32]) -> Self {
        let mut growth = Growth::new(stacks);
        // A label costs nothing once it is in the file.
        let mut prices = vec![None; stacks.labels.len()];
        free.iter().for_each(|&label| prices[label as usize] = Some(0));
        while let Some(branch) = growth.waiting.pop()
            && growth.taken.len() < MOST_BRANCHES
        {
            let label = branch.label as usize;
            let price = prices[label].get_or_insert_with(|| stacks.labels[label].bytes());
            if let Some(left) = room.checked_sub(NODE_BYTES + *price) {
                (room, *price) = (left, 0);
                growth.take(branch);
            }
        }
        growth.into_tree(|label| prices[label as usize] == Some(0))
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

    fn into_tree(self, is_in_file: impl Fn(u32) -> bool) -> Tree {
        let Self { stacks, ranks, taken, mut ends, .. } = self;
        let node = |branch: &Branch| Node { label: branch.label, depth: branch.depth.0 };
        let own = taken.iter().map(|branch| (Position::of(branch), node(branch)));
        let mut nodes = Vec::from_iter(own);
        let (mut added, mut folded_frames) = (HashMap::default(), Vec::new());
        for (stack, end) in stacks.all.iter().zip(&mut ends) {
            let (parent, Reverse(depth)) = (&taken[*end as usize], taken[*end as usize].depth);
            folded_frames.push(stack.len() as u32 - depth);
            if stack.len() == depth as usize {
                continue;
            }
            let sampled = stacks.sides[stack.side].label_of(stack.entry.sampled);
            let sampled = Some(sampled).filter(|&label| !stacks.is_reversed && is_in_file(label));
            for (label, depth) in [FOLDED].into_iter().chain(sampled).zip(depth + 1..) {
                let position =
                    Position::after(parent, (label != FOLDED).then(|| ranks[label as usize]));
                *end = *added.entry(position).or_insert_with(|| {
                    nodes.push((position, Node { label, depth }));
                    nodes.len() as u32 - 1
                });
            }
        }
        drop(taken);
        let mut order = Vec::from_iter(0..nodes.len() as u32);
        order.sort_unstable_by_key(|&node| nodes[node as usize].0);
        let mut positions = vec![0; nodes.len()];
        (0..).zip(&order).for_each(|(position, &node)| positions[node as usize] = position);
        ends.iter_mut().for_each(|end| *end = positions[*end as usize]);
        Tree {
            nodes: order.into_iter().map(|node| nodes[node as usize].1).collect(),
            ends,
            folded_frames,
        }
    }
}

/// Orders nodes as a [`Tree`] has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position {
    /// The first stack of a branch, or the one after those of a folded node's parent.
    stack: u32,
    /// What is folded has none, and so comes before the branches that start there.
    depth: Option<u32>,
    parent_depth: Reverse<u32>,
    /// Of the sampled function on a folded node.
    rank: Option<u32>,
}

impl Position {
    fn of(branch: &Branch) -> Self {
        Self {
            stack: branch.start,
            depth: Some(branch.depth.0),
            parent_depth: Reverse(0),
            rank: None,
        }
    }

    fn after(parent: &Branch, rank: Option<u32>) -> Self {
        Self { stack: parent.end, depth: None, parent_depth: parent.depth, rank }
    }
}
