//! Remembers what a view made of each frame, since a recording has millions but few distinct ones.

use foldhash::HashMap;

use crate::FrameKey;

/// One worker's memory of frames: for each, a run of `T`s, such as the bytes of its text.
///
/// JIT code and garbage bring ever new frames, so a cache that is full starts again. That costs
/// little next to filling it.
#[derive(Debug)]
pub struct FrameCache<T, Slot = Run> {
    slots: HashMap<FrameKey, Slot>,
    values: Vec<T>,
    max_frames: usize,
    max_values: usize,
}

/// Where a frame's values are.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    start: u32,
    end: u32,
}

/// A cache of one small value for each frame, which is kept beside its key.
pub(crate) type SingleFrameCache<T> = FrameCache<(), T>;

impl<T, Slot> FrameCache<T, Slot> {
    /// A cache that is full with so many frames, or with so many values of them all.
    pub fn new(max_frames: usize, max_values: usize) -> Self {
        Self { slots: HashMap::default(), values: Vec::new(), max_frames, max_values }
    }

    /// Keeps the slot that `make` gives.
    #[inline(never)]
    fn insert(&mut self, key: FrameKey, make: impl FnOnce(&mut Vec<T>) -> Slot) -> Slot
    where
        Slot: Copy,
    {
        if self.slots.len() >= self.max_frames || self.values.len() > self.max_values {
            self.slots.clear();
            self.values.clear();
        }
        let slot = make(&mut self.values);
        self.slots.insert(key, slot);
        slot
    }
}

impl<T> FrameCache<T> {
    /// The values of the frame with this key. If it is new, `append` adds them to the list it is given.
    #[inline]
    pub fn get(&mut self, key: FrameKey, append: impl FnOnce(&mut Vec<T>)) -> &[T] {
        let run = match self.slots.get(&key) {
            Some(&run) => run,
            None => self.insert(key, |values| {
                let start = values.len() as u32;
                append(values);
                Run { start, end: values.len() as u32 }
            }),
        };
        &self.values[run.start as usize..run.end as usize]
    }
}

impl<T: Copy> SingleFrameCache<T> {
    #[inline]
    pub(crate) fn get_single(&mut self, key: FrameKey, make: impl FnOnce() -> T) -> T {
        match self.slots.get(&key) {
            Some(&value) => value,
            None => self.insert(key, |_| make()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The addresses for which the cache had to ask. Each is worth as many values as it says.
    fn misses(mut cache: FrameCache<u64>, addresses: &[u64]) -> Vec<u64> {
        let mut missed = Vec::new();
        for &address in addresses {
            let values = cache.get(FrameKey::for_tests(address), |values| {
                missed.push(address);
                values.extend(0..address);
            });
            assert_eq!(values, Vec::from_iter(0..address));
        }
        missed
    }

    #[test]
    fn a_frame_is_made_once_until_either_limit_is_reached() {
        let addresses = [1, 2, 1, 2, 3, 1];
        assert_eq!(misses(FrameCache::new(9, 9), &addresses), [1, 2, 3]);
        assert_eq!(misses(FrameCache::new(2, 9), &addresses), [1, 2, 3, 1]);
        assert_eq!(misses(FrameCache::new(9, 2), &addresses), [1, 2, 3, 1]);
    }
}
