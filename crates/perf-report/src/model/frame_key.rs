//! What tells the frames of a call tree apart.

use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;
use perf_session::{FunctionId, Place, Profile, printable};

use super::cell::{Notation, frame_text, inlined_mark};

/// How finely a tree divides a function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum FrameDetail {
    #[default]
    Function,
    SourceLine,
    Address,
}

/// Places with equal keys make one node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FrameKey {
    pub(super) function: FunctionId,
    /// A number for the line or the address.
    part: u32,
}

impl FrameDetail {
    /// By place.
    pub(crate) fn keys(self, profile: &Profile) -> Vec<FrameKey> {
        let mut lines = HashMap::default();
        let places = (0..).zip(&profile.places);
        let keys = places.map(|(index, place)| {
            let part = match self {
                Self::Function => 0,
                Self::SourceLine => {
                    let line = place.line.as_ref().map(|line| (&line.file, line.number));
                    *lines.entry(line).or_insert(index)
                }
                Self::Address => index,
            };
            FrameKey { function: place.function, part }
        });
        keys.collect()
    }

    /// A frame as a call tree names it, with control characters escaped.
    pub(crate) fn text(self, profile: &Profile, place: &Place, notation: Notation) -> Vec<u8> {
        let function = &profile[place.function];
        let Some(name) = function.name.as_ref().filter(|_| self != Self::Function) else {
            return frame_text(function);
        };
        let position = match (&place.line, place.offset.zip(function.start)) {
            (Some(line), _) => {
                let file = printable(notation.file(&line.file).as_bytes());
                [&file, format!(":{}", line.number).as_bytes()].concat()
            }
            (None, Some((offset, start))) if self == Self::Address => {
                format!("+{}", offset.wrapping_sub(start)).into_bytes()
            }
            (None, _) => b"??:0".to_vec(),
        };
        [&printable(name), &b" "[..], &position, inlined_mark(function.is_inlined)].concat()
    }
}
