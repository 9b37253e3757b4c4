//! Where the boxes go. `viewer.js` follows the same rules, with the measures given here.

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

pub(super) struct Tile<'t> {
    /// The node, or the first of those that share the box.
    pub(super) node: &'t Node,
    pub(super) is_shared: bool,
    pub(super) weight: u64,
    pub(super) x: f64,
    pub(super) width: f64,
}

pub(super) fn tiles<'t>(tree: &'t Tree<'_>) -> Vec<Tile<'t>> {
    let scale = (WIDTH - 2.0 * MARGIN) / tree.total().weight.max(1) as f64;
    let pixels = |weight: u64| weight as f64 * scale;
    let is_narrow = |node: &Node| pixels(node.total.weight) < NARROWEST;
    let (mut tiles, mut position) = (Vec::new(), 0);
    while let Some(node) = tree.nodes.get(position) {
        let (is_shared, mut weight) = (is_narrow(node), node.total.weight);
        position = if is_shared { node.end } else { position + 1 };
        while let Some(next) = tree.nodes.get(position)
            && is_shared
            && next.depth == node.depth
            && is_narrow(next)
            && pixels(weight) < WIDEST_SHARED
        {
            weight = weight.saturating_add(next.total.weight);
            position = next.end;
        }
        let (x, width) = (MARGIN + pixels(node.offset), pixels(weight));
        if width >= FAINTEST {
            tiles.push(Tile { node, is_shared, weight, x, width });
        }
    }
    tiles
}
