//! What a frame stands for. Every view finds that out here, when its cache lacks the frame.

use crate::{CodeKind, Frame, Location, Sample, SourceFrame};

/// How much debug information to read for a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceDetail {
    /// None.
    Nothing,
    /// The innermost line.
    Line,
    /// The inlined functions, and the line in each.
    Inlined,
}

/// A frame with its kind, its place and the functions that were inlined there.
#[derive(Debug)]
#[non_exhaustive]
pub struct ResolvedFrame<'a> {
    /// The frame.
    pub frame: Frame,
    /// Whose code it is.
    pub kind: CodeKind,
    /// Its mapping, which leads to its symbol.
    pub location: Option<Location<'a>>,
    /// The inlined functions, innermost first.
    pub inlined: Vec<SourceFrame>,
    /// The line to show beside its symbol.
    pub source: Option<SourceFrame>,
}

impl SourceDetail {
    /// The least that gives what is wanted.
    pub fn wanted(inlined_functions: bool, lines: bool) -> Self {
        if inlined_functions {
            Self::Inlined
        } else if lines {
            Self::Line
        } else {
            Self::Nothing
        }
    }
}

impl<'a> Sample<'a> {
    /// Looks a frame up. That is slow, so keep what is made of it in a `FrameCache`.
    #[doc(hidden)]
    pub fn resolve(&self, frame: Frame, detail: SourceDetail) -> ResolvedFrame<'a> {
        let location = self.locate(frame);
        let mut sources = match location {
            Some(location) if detail != SourceDetail::Nothing => location.source_frames(),
            _ => Vec::new(),
        };
        if detail == SourceDetail::Line {
            sources.truncate(1);
        }
        let source = sources.pop();
        let kind = CodeKind::of(frame, location);
        ResolvedFrame { frame, kind, location, inlined: sources, source }
    }
}
