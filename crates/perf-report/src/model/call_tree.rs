//! Merges stacks into a tree, from the root down, never entering a branch that is too light.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use perf_session::{BranchSums, FunctionId, PlaceId, Weight};

use super::frame_key::FrameKey;

/// Which part of a row's stacks a tree shows, and from which end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walk {
    /// From the row out to what called it. This is perf's `callee` order.
    Callers,
    /// From the row's outermost frame in to what it called.
    Callees,
    /// As `Callees`, but a sample that fell in the row itself shows its whole stack, from the
    /// outermost frame. This is perf's `caller` order.
    Descent,
}

/// It is flat, so that no depth of stack can overflow ours.
pub(crate) struct CallTree {
    nodes: Vec<Node>,
    roots: Range<usize>,
    /// Of all of its stacks, those that were left out included.
    pub(crate) weight: Weight,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) function: FunctionId,
    /// One of the places that it stands for.
    pub(crate) place: PlaceId,
    /// The stacks that pass through it or end there.
    pub(crate) weight: Weight,
    /// Those that end there.
    pub(crate) ending: Weight,
    /// The branches that it stands for, in a tree of histories.
    pub(crate) branches: BranchSums,
    children: Range<usize>,
}

/// The frames still to be walked, innermost first, and their weight.
type Path<'p> = (&'p [PlaceId], Weight);

impl CallTree {
    /// `frames` is by place. `threshold` is given the period that some branches share, and says
    /// the least that one of them needs.
    pub(crate) fn new(
        paths: Vec<Path<'_>>,
        frames: &[FrameKey],
        walk: Walk,
        threshold: impl Fn(u64) -> u64,
    ) -> Self {
        let weight = paths.iter().map(|path| path.1).sum();
        let mut tree = Self { nodes: Vec::new(), roots: 0..0, weight };
        let mut pending = vec![(None::<usize>, paths)];
        let mut splitter = Splitter { frames, walk, positions: HashMap::default() };
        while let Some((parent, paths)) = pending.pop() {
            let first = tree.nodes.len();
            for (node, paths) in splitter.split(paths, &threshold) {
                pending.push((Some(tree.nodes.len()), paths));
                tree.nodes.push(node);
            }
            let children = first..tree.nodes.len();
            match parent {
                Some(parent) => tree.nodes[parent].children = children,
                None => tree.roots = children,
            }
        }
        tree
    }

    /// Adds the sums of a whole history, if it has any, to the nodes that it passes through.
    pub(crate) fn add_branches(
        &mut self,
        stack: &[PlaceId],
        sums: &[BranchSums],
        frames: &[FrameKey],
        walk: Walk,
    ) {
        let mut steps = stack.iter().zip(sums);
        let mut choices = self.roots.clone();
        while let Some((place, &sums)) =
            if walk == Walk::Callers { steps.next() } else { steps.next_back() }
        {
            let is_same = |node: &&mut Node| frames[node.place.index()] == frames[place.index()];
            let Some(node) = self.nodes[choices].iter_mut().find(is_same) else { return };
            node.branches += sums;
            choices = node.children.clone();
        }
    }

    /// The heaviest first.
    pub(crate) fn roots(&self) -> &[Node] {
        &self.nodes[self.roots.clone()]
    }

    /// The heaviest first.
    pub(crate) fn children(&self, node: &Node) -> &[Node] {
        &self.nodes[node.children.clone()]
    }

    /// The function that all of a node's stacks go on to, if there is one.
    pub(crate) fn only_child(&self, node: &Node) -> Option<&Node> {
        self.children(node).first().filter(|child| child.weight == node.weight)
    }

    /// Each node with its depth, followed by its descendants.
    pub(crate) fn descend(&self) -> impl Iterator<Item = (usize, &Node)> {
        let mut levels = vec![self.roots().iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(node) = levels.last_mut()?.next() else {
                    levels.pop();
                    continue;
                };
                levels.push(self.children(node).iter());
                return Some((levels.len() - 2, node));
            }
        })
    }
}

struct Splitter<'t> {
    frames: &'t [FrameKey],
    walk: Walk,
    positions: HashMap<FrameKey, u32>,
}

impl Splitter<'_> {
    /// Takes one step along every path, and returns a node for each frame that is heavy enough,
    /// with the paths that go on from it.
    fn split<'p>(
        &mut self,
        mut paths: Vec<Path<'p>>,
        threshold: impl Fn(u64) -> u64,
    ) -> Vec<(Node, Vec<Path<'p>>)> {
        self.positions.clear();
        let mut branches: Vec<(Node, Vec<Path<'p>>)> = Vec::new();
        let mut taken = Vec::with_capacity(paths.len());
        let mut latest = None;
        for (frames, weight) in &mut paths {
            let place = match self.walk {
                Walk::Callers => frames.split_off_first(),
                Walk::Callees | Walk::Descent => frames.split_off_last(),
            };
            let place = *place.expect("no path is empty");
            let key = self.frames[place.index()];
            let position = match latest {
                Some((same, position)) if same == key => position,
                _ => *self.positions.entry(key).or_insert_with(|| {
                    let (weight, ending, sums) = Default::default();
                    let node = Node {
                        function: key.function,
                        place,
                        weight,
                        ending,
                        branches: sums,
                        children: 0..0,
                    };
                    branches.push((node, Vec::new()));
                    branches.len() as u32 - 1
                }),
            };
            latest = Some((key, position));
            taken.push(position);
            let node = &mut branches[position as usize].0;
            node.weight += *weight;
            if frames.is_empty() {
                node.ending += *weight;
            }
        }

        let least = threshold(branches.iter().map(|branch| branch.0.weight).sum::<Weight>().period);
        let heaviest = (0..branches.len()).max_by_key(|&at| branches[at].0.weight.period);
        // The heaviest branch keeps the list, so most paths are not copied.
        let mut taken = taken.into_iter();
        paths.retain(|&path| {
            let position = taken.next().unwrap_or_default() as usize;
            let (node, onward) = &mut branches[position];
            let goes_on = !path.0.is_empty() && node.weight.period >= least;
            if goes_on && Some(position) != heaviest {
                onward.push(path);
            }
            goes_on && Some(position) == heaviest
        });
        if let Some(heaviest) = heaviest {
            branches[heaviest].1 = paths;
        }
        branches.retain(|(node, _)| node.weight.period >= least);
        branches.sort_by_key(|(node, _)| Reverse(node.weight.period));
        branches
    }
}
