//! A thread's previous stack. Most of the outer frames of its next one are the same, and need not
//! be looked up again.

use super::PlaceId;
use crate::Frame;

#[derive(Default)]
pub(super) struct LastStack {
    /// Frames mean the same only under equal keys: see [`Sample::stack_key`](crate::Sample).
    key: Option<usize>,
    /// Outermost first, each with the number of places that it and its callers have.
    frames: Vec<(Frame, u32)>,
    /// Where its places end in the batch's list. The outermost are last.
    end: usize,
}

impl LastStack {
    /// The next stack is in another batch.
    pub(super) fn forget(&mut self) {
        self.key = None;
    }

    /// Appends the places of `frames`, which are innermost first. `push` appends those of one frame.
    #[inline]
    pub(super) fn push(
        &mut self,
        key: Option<usize>,
        frames: &[Frame],
        places: &mut Vec<PlaceId>,
        mut push: impl FnMut(Frame, &mut Vec<PlaceId>),
    ) {
        let pairs = frames.iter().rev().zip(&self.frames);
        let is_comparable = key.is_some() && key == self.key;
        let shared = pairs.take_while(|(new, (old, _))| is_comparable && *new == old).count();
        self.frames.truncate(shared);
        let shared_places = self.frames.last().map_or(0, |&(_, count)| count as usize);

        // Until the stack's end is known, a new frame has the position of its first place.
        let start = places.len();
        for &frame in &frames[..frames.len() - shared] {
            self.frames.push((frame, (places.len() - start) as u32));
            push(frame, places);
        }
        if shared_places > 0 {
            places.extend_from_within(self.end - shared_places..self.end);
        }
        let new = &mut self.frames[shared..];
        new.reverse();
        for (_, count) in new {
            *count = (places.len() - start) as u32 - *count;
        }
        (self.key, self.end) = (key, places.len());
    }
}

#[cfg(test)]
mod tests {
    use perfdata_format::CpuMode;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stack_has_the_places_of_its_own_frames(
            stacks in prop::collection::vec((0..2u32, prop::collection::vec(0..3u32, 0..6)), 0..60),
        ) {
            // A frame has as many places as its address says, and they depend on the key.
            let places_of = |key, address| (0..address).map(move |it| PlaceId(key * 100 + address * 10 + it));
            let (mut last, mut places, mut expected) = (LastStack::default(), Vec::new(), Vec::new());
            for (key, addresses) in stacks {
                let frame = |&address: &u32| Frame { address: address.into(), mode: CpuMode::USER, is_return: true };
                let frames = Vec::from_iter(addresses.iter().map(frame));
                last.push(Some(key as usize), &frames, &mut places, |frame, places| places.extend(places_of(key, frame.address as u32)));
                expected.extend(addresses.iter().flat_map(|&address| places_of(key, address)));
            }
            prop_assert_eq!(places, expected);
        }
    }
}
