//! Where the boxes of the finished picture go. `viewer/layout.js` follows the same rules, with the
//! measures given here.

use super::stacks::Stacks;
use super::tree::{Node, Tree};

pub(super) const WIDTH: f64 = 1200.0;
pub(super) const MARGIN: f64 = 12.0;
pub(super) const HEADER: f64 = 84.0;
pub(super) const ROW: f64 = 18.0;
/// Of the labels' monospaced font.
pub(super) const COLUMN: f64 = 6.7;
/// Before a label.
pub(super) const PADDING: f64 = 3.0;
/// Siblings narrower than this share a box, so that their weight is not taken for their parent's.
pub(super) const NARROWEST: f64 = 1.0;
/// A shared box ends at this width, so that a click on it always magnifies.
pub(super) const WIDEST_SHARED: f64 = 60.0;
/// A shared box narrower than this could not be seen.
pub(super) const FAINTEST: f64 = 0.25;

/// A node with its descendants.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// The position after the last of them.
    end: usize,
    pub(super) weight: u64,
    /// The same in the earlier profile, if there is one.
    pub(super) before: u64,
}

pub(super) struct Tile {
    /// The node, or the first of those that share the box.
    pub(super) node: Node,
    pub(super) is_shared: bool,
    pub(super) extent: Extent,
    pub(super) x: f64,
    pub(super) width: f64,
}

/// By node. Widths are those of the last side.
pub(super) fn extents(stacks: &Stacks<'_>, tree: &Tree) -> Vec<Extent> {
    let mut extents = vec![Extent::default(); tree.nodes.len()];
    for (stack, &end) in stacks.all.iter().zip(&tree.ends) {
        let Extent { weight, before, .. } = &mut extents[end as usize];
        let sum = if stack.side + 1 == stacks.sides.len() { weight } else { before };
        *sum = sum.saturating_add(stack.entry.weight.period);
    }
    for (position, node) in tree.nodes.iter().enumerate().rev() {
        let mut extent = Extent { end: position + 1, ..extents[position] };
        while tree.nodes.get(extent.end).is_some_and(|next| next.depth > node.depth) {
            extent.extend(extents[extent.end]);
        }
        extents[position] = extent;
    }
    extents
}

pub(super) fn tiles(tree: &Tree, extents: &[Extent]) -> Vec<Tile> {
    let scale = (WIDTH - 2.0 * MARGIN) / extents[0].weight.max(1) as f64;
    let pixels = |extent: Extent| extent.weight as f64 * scale;
    // By depth, where the next box starts.
    let (mut tiles, mut edges, mut position) = (Vec::new(), vec![MARGIN], 0);
    while let Some(&node) = tree.nodes.get(position) {
        let mut extent = extents[position];
        let is_shared = pixels(extent) < NARROWEST;
        while is_shared
            && tree.nodes.get(extent.end).is_some_and(|next| next.depth == node.depth)
            && pixels(extents[extent.end]) < NARROWEST
            && pixels(extent) < WIDEST_SHARED
        {
            extent.extend(extents[extent.end]);
        }
        let (x, width) = (edges[node.depth as usize], pixels(extent));
        edges.truncate(node.depth as usize);
        edges.extend([x + width, x]);
        if width >= FAINTEST {
            tiles.push(Tile { node, is_shared, extent, x, width });
        }
        position = if is_shared { extent.end } else { position + 1 };
    }
    tiles
}

impl Extent {
    /// Takes in the one that follows it.
    fn extend(&mut self, next: Self) {
        self.end = next.end;
        self.weight = self.weight.saturating_add(next.weight);
        self.before = self.before.saturating_add(next.before);
    }
}
