//! The colours of boxes.

use super::label::Label;
use crate::frame_kind::FrameKind;

pub(super) const SHARED: &str = "#d9d6d0";

/// From the greatest fall to the greatest rise.
pub(super) const CHANGES: [&str; 9] = [
    "#6aa5e0", "#8fbbe8", "#b3d1f0", "#d3e3f4", "#e9e7e4", "#f8d9d0", "#f7b9a9", "#f39783",
    "#ec7560",
];

/// The strongest colour takes a change of at least this share, so that noise alone stays pale.
pub(super) const LEAST_FULL_CHANGE: f64 = 0.1;

impl FrameKind {
    /// What its colour stands for.
    pub(super) fn meaning(self) -> &'static str {
        if self == Self::Jit { "JIT or interpreted" } else { self.description() }
    }

    pub(super) fn shades(self) -> &'static [&'static str] {
        match self {
            Self::User => &["#f7a35c", "#f4925a", "#f9b268", "#f28763", "#f8aa78"],
            Self::Inlined => &["#fbdf8c", "#fce7a6", "#f8d679"],
            Self::Jit => &["#8fd08a", "#a5d98f", "#7cc794"],
            Self::Kernel => &["#86b6ea", "#99c2ef", "#7aabe0"],
            Self::KernelInlined => &["#c6e2f5", "#b8dbf0"],
            Self::Other => &["#8fd3cf"],
            Self::Blocked => &["#ab9ff2"],
            Self::Runnable => &["#f2a0cd"],
            Self::Waker => &["#5fd0c0"],
            Self::Thread => &["#c3c9d4"],
            Self::Cut => &["url(#cut)"],
            Self::Folded => &["#b9b4ab"],
        }
    }
}

/// The shade depends on the name alone, so a function looks the same in every graph.
pub(super) fn fill_of(label: &Label) -> &'static str {
    let shades = label.kind.shades();
    let hash = label.name.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 65521);
    shades[hash % shades.len()]
}

/// The change that gets the strongest colour.
pub(super) fn full_change(total: u64, changes: impl Iterator<Item = f64>) -> f64 {
    changes.map(f64::abs).fold((total as f64 * LEAST_FULL_CHANGE).max(1.0), f64::max)
}

pub(super) fn fill_of_change(change: f64, full_change: f64) -> &'static str {
    let middle = (CHANGES.len() / 2) as f64;
    let steps = ((change.abs() / full_change).min(1.0).sqrt() * middle).round();
    CHANGES[(middle + steps.copysign(change)) as usize]
}
