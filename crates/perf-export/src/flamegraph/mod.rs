//! Flame graphs, each one SVG file.
//!
//! The file holds a finished picture, for viewers that run no scripts, and all stacks as data, from
//! which `viewer.js` draws the picture again at any width and zoom.

mod data;
mod label;
mod layout;
mod palette;
mod profile;
mod svg;
mod tree;

use std::io::{self, BufWriter, Write};

use self::tree::{Amount, Stacks};

/// Stacks, merged from their roots and drawn as boxes as wide as their weights.
///
/// ```
/// use perf_export::{FlameGraph, FlameOptions, FrameKind::User};
///
/// let mut graph = FlameGraph::new(FlameOptions::default());
/// graph.add([("main", User), ("parse", User)], 3);
/// graph.add([("main", User)], 1);
/// let mut svg = Vec::new();
/// graph.write_svg(&mut svg)?;
/// assert!(String::from_utf8_lossy(&svg).contains("parse (75.00%)"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct FlameGraph {
    options: FlameOptions,
    stacks: Stacks,
    is_differential: bool,
}

/// How a [`FlameGraph`] is drawn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlameOptions {
    /// The heading.
    pub title: String,
    /// What the weights count, such as `cycles`. Weights in `ns` are shown as times.
    pub unit: String,
    /// Merges stacks from their innermost frames, so that each function carries its callers.
    pub reverse: bool,
    /// Hangs the graph from the top.
    pub inverted: bool,
}

/// What a frame stands for, which settles its colour. Frames merge if name and kind are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FrameKind {
    /// A function of a program or library.
    User,
    /// One that was inlined.
    Inlined,
    /// Code that a program made while it ran.
    Jit,
    /// A function of the kernel.
    Kernel,
    /// One that was inlined.
    KernelInlined,
    /// A hypervisor's code, or code of unknown level.
    Other,
    /// A thread's name.
    Thread,
    /// The place of the frames that a cut stack lacks.
    Cut,
}

impl FlameGraph {
    /// A graph with no stacks yet.
    pub fn new(options: FlameOptions) -> Self {
        Self { options, stacks: Stacks::new(), is_differential: false }
    }

    /// Adds a stack, outermost frame first. Names may hold any bytes.
    pub fn add<N: AsRef<[u8]>>(
        &mut self,
        frames: impl IntoIterator<Item = (N, FrameKind)>,
        weight: u64,
    ) {
        self.add_named(frames, Amount { weight, ..Amount::default() });
    }

    /// Adds a stack with two weights, which makes the graph differential: boxes are as wide as
    /// `after`, and are coloured by how far that is from `before`. Either may be zero. To compare
    /// shares, first scale one side so that the totals are equal.
    pub fn add_change<N: AsRef<[u8]>>(
        &mut self,
        frames: impl IntoIterator<Item = (N, FrameKind)>,
        before: u64,
        after: u64,
    ) {
        self.is_differential = true;
        self.add_named(frames, Amount { weight: after, before, samples: 0 });
    }

    /// Writes the graph as an SVG file that needs no other. `out` need not be buffered.
    pub fn write_svg(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        svg::write(&self.stacks.tree(), &self.options, self.is_differential, &mut out)?;
        out.flush()
    }

    fn add_named<N: AsRef<[u8]>>(
        &mut self,
        frames: impl IntoIterator<Item = (N, FrameKind)>,
        amount: Amount,
    ) {
        let frames = frames.into_iter().map(|(name, kind)| self.stacks.label(name.as_ref(), kind));
        let labels: Vec<_> = frames.collect();
        self.add_labels(labels.into_iter(), amount);
    }

    fn add_labels(&mut self, labels: impl DoubleEndedIterator<Item = u32>, amount: Amount) {
        match self.options.reverse {
            true => self.stacks.add(labels.rev(), amount),
            false => self.stacks.add(labels, amount),
        }
    }
}
