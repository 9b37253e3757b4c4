//! Spares a worker the naming of the outer frames that a sample shares with the one before it.

use std::sync::Arc;

use super::PlaceId;
use crate::machine::AddressSpace;
use crate::{Frame, Sample};

/// The previous sample's stack, outermost first.
#[derive(Default)]
pub(super) struct LastStack {
    /// The mappings in which its frames mean what they do.
    spaces: Option<[Arc<AddressSpace>; 2]>,
    /// Each with the number of places up to its last.
    frames: Vec<(Frame, usize)>,
    places: Vec<PlaceId>,
}

impl LastStack {
    /// Appends the places of `frames`. Both are innermost first, also where `name` appends them.
    #[inline]
    pub(super) fn push(
        &mut self,
        sample: &Sample<'_>,
        frames: &[Frame],
        stack: &mut Vec<PlaceId>,
        mut name: impl FnMut(Frame, &mut Vec<PlaceId>),
    ) {
        self.follow_spaces(sample.spaces());
        let pairs = self.frames.iter().zip(frames.iter().rev());
        let shared = pairs.take_while(|((known, _), frame)| known == *frame).count();
        self.frames.truncate(shared);
        self.places.truncate(self.frames.last().map_or(0, |&(_, end)| end));
        for &frame in frames[..frames.len() - shared].iter().rev() {
            let start = self.places.len();
            name(frame, &mut self.places);
            self.places[start..].reverse();
            self.frames.push((frame, self.places.len()));
        }
        stack.extend(self.places.iter().rev());
    }

    #[inline]
    fn follow_spaces(&mut self, [user, kernel]: [&Arc<AddressSpace>; 2]) {
        let is_same = |[known_user, known_kernel]: &[Arc<AddressSpace>; 2]| {
            Arc::ptr_eq(known_user, user) && Arc::ptr_eq(known_kernel, kernel)
        };
        if !self.spaces.as_ref().is_some_and(is_same) {
            self.spaces = Some([Arc::clone(user), Arc::clone(kernel)]);
            self.frames.clear();
        } else if user.has_history {
            self.frames.clear();
        }
    }
}
