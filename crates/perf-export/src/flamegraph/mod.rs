//! Flame graphs, each one SVG file, and pages that have one among other views.
//!
//! Both files hold the stacks as data, from which the modules in `viewer/` draw at any width and zoom.
//! An SVG also holds a finished picture, for viewers that run no scripts.

mod bundle;
mod data;
mod figures;
mod label;
mod layout;
mod options;
mod packed;
mod page;
mod palette;
mod stacks;
mod svg;
mod tree;
mod words;

use std::io::{self, Write};

use perf_session::Profile;

pub use self::options::FlameOptions;
pub use self::page::Page;
use self::stacks::Stacks;

/// Stacks, merged from their roots and drawn as boxes as wide as the sums of their periods. Each
/// starts with its thread's name and then, if it was cut, a frame that says why. The profile's
/// [notes](Profile::notes) stand above them.
///
/// The narrowest frames are folded into their parents as far as it takes to stay under 5 MB.
#[derive(Debug)]
pub struct FlameGraph {
    svg: String,
}

impl FlameGraph {
    /// The samples of the event at this position.
    pub fn new(profile: &Profile, event: usize, options: FlameOptions) -> Self {
        Self::draw(Stacks::of(profile, vec![event]), &options)
    }

    /// Compares an event of two profiles. Boxes are as wide as `after`, and are coloured by how far
    /// that is from `before`. Functions are matched by [`stable_name`](perf_session::Function::stable_name).
    pub fn of_change(
        before: (&Profile, usize),
        after: (&Profile, usize),
        options: FlameOptions,
    ) -> Self {
        Self::draw(Stacks::of_change(before, after), &options)
    }

    /// Writes the graph as an SVG file that needs no other. `out` need not be buffered.
    pub fn write_svg(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(self.svg.as_bytes())?;
        out.flush()
    }

    fn draw(mut stacks: Stacks<'_>, options: &FlameOptions) -> Self {
        stacks.is_reversed = options.reverse;
        Self { svg: svg::file(&stacks, options) }
    }
}
