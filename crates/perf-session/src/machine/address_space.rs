//! The mappings of one process, or of the kernel, at one moment.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use symbolizer::{Placement, RuntimeAddr};

use super::{Dso, ResidentCode, SharedMemory};
use crate::Frame;

#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// The offset in the file of `start`.
    pub(crate) file_offset: u64,
    pub(crate) dso: Arc<Dso>,
    /// Shared only by mappings that give every address the same place in the same file.
    pub(crate) version: u64,
    /// Set if other processes see what is written there.
    pub(crate) shared: Option<Arc<SharedMemory>>,
}

impl Mapping {
    /// Its version, which in JIT code also tells apart the functions that `frame` has been in.
    #[inline]
    pub(crate) fn version_at(&self, frame: Frame, time: u64) -> u64 {
        let at = |frame: Frame| self.dso.module.jit_generation(RuntimeAddr(frame.address), time);
        if self.dso.has_history
            && let Some(generation) = at(frame.call_site()).or_else(|| at(frame))
        {
            // Counted versions never get this high.
            return 1 << 62 | u64::from(self.dso.id()) << 32 | u64::from(generation);
        }
        self.version
    }
}

impl Mapping {
    pub(crate) fn placement(&self) -> Placement {
        Placement { start: RuntimeAddr(self.start), file_offset: self.file_offset }
    }
}

/// Sorted mappings that do not overlap.
///
/// Samples in flight share the state that they were taken in, so a change copies it. The mappings
/// are kept in runs that the copies share, or a process that maps code all the time would take
/// quadratic time.
#[derive(Clone, Debug, Default)]
pub(crate) struct AddressSpace {
    /// None is empty.
    runs: Vec<Arc<Vec<Mapping>>>,
    pub(super) resident_code: Arc<ResidentCode>,
    /// Whether it has Python's functions, and they take the place of the interpreter's own.
    pub(crate) hides_interpreter: bool,
    /// Whether it has ever had code whose names change with time.
    pub(crate) has_history: bool,
}

/// Where a search ended. It is only a guess for the next, which may be in another space.
#[derive(Debug, Default)]
pub(crate) struct LastFound(Cell<(usize, usize)>);

const MAX_RUN_LENGTH: usize = 128;

impl AddressSpace {
    #[inline]
    pub(crate) fn find(&self, address: u64) -> Option<&Mapping> {
        self.search(address).map(|(_, mapping)| mapping)
    }

    /// The same, trying first where the last one was found. Most frames are in their caller's file.
    #[inline]
    pub(crate) fn find_again(&self, address: u64, last: &LastFound) -> Option<&Mapping> {
        let (run, position) = last.0.get();
        let guess = self.runs.get(run).and_then(|run| run.get(position));
        match guess {
            Some(mapping) if (mapping.start..mapping.end).contains(&address) => Some(mapping),
            _ => self.find_and_remember(address, last),
        }
    }

    /// Kept apart, so that the rest is small enough to be inlined into the views' loops.
    #[inline(never)]
    fn find_and_remember(&self, address: u64, last: &LastFound) -> Option<&Mapping> {
        let (place, mapping) = self.search(address)?;
        last.0.set(place);
        Some(mapping)
    }

    /// The mapping, after the positions of its run and of itself in that.
    #[inline]
    fn search(&self, address: u64) -> Option<((usize, usize), &Mapping)> {
        let index = self.run_for(address);
        let run = self.runs.get(index)?;
        // Branches, which the CPU predicts, are faster here than the usual binary search.
        let (mut low, mut high) = (0, run.len());
        while low < high {
            let middle = low.midpoint(high);
            match &run[middle] {
                mapping if address < mapping.start => high = middle,
                mapping if address >= mapping.end => low = middle + 1,
                mapping => return Some(((index, middle), mapping)),
            }
        }
        None
    }

    pub(crate) fn dsos(&self) -> impl Iterator<Item = &Dso> {
        self.runs.iter().flat_map(|run| run.iter()).map(|mapping| &*mapping.dso)
    }

    pub(crate) fn ranges_of(&self, dso: &Dso) -> Vec<Range<u64>> {
        let mappings = self.runs.iter().flat_map(|run| run.iter());
        mappings
            .filter(|mapping| mapping.dso.id() == dso.id())
            .map(|mapping| mapping.start..mapping.end)
            .collect()
    }

    /// Adds a mapping, and cuts away what it overlaps, since no record tells of an unmapping.
    pub(crate) fn insert(&mut self, mapping: Mapping) {
        if mapping.start >= mapping.end {
            return;
        }
        self.has_history |= mapping.dso.has_history;
        self.remove(mapping.start, mapping.end);
        let index = self.run_for(mapping.start);
        let Some(run) = self.runs.get_mut(index).map(Arc::make_mut) else {
            return self.runs.push(Arc::new(vec![mapping]));
        };
        run.insert(run.partition_point(|other| other.start < mapping.start), mapping);
        if run.len() > MAX_RUN_LENGTH {
            let upper = run.split_off(run.len() / 2);
            self.runs.insert(index + 1, Arc::new(upper));
        }
    }

    /// Adds a kernel module, which ends where the next begins. From Linux 6.4 its stated size
    /// includes data that lies elsewhere.
    pub(crate) fn insert_module(&mut self, mut module: Mapping) {
        let is_module = |other: &&Mapping| other.dso.is_kernel_module();
        let mut others = self.runs.iter().flat_map(|run| run.iter()).filter(is_module);
        let next = others.find(|other| other.start > module.start);
        module.end = module.end.min(next.map_or(u64::MAX, |next| next.start));
        if let Some(end) = self.find(module.start).filter(is_module).map(|earlier| earlier.end) {
            self.remove(module.start, end);
        }
        self.insert(module);
    }

    pub(crate) fn remove(&mut self, start: u64, end: u64) {
        let mut index = self.run_for(start);
        while let Some(run) = self.runs.get_mut(index).filter(|run| run[0].start < end) {
            let first = run.partition_point(|mapping| mapping.end <= start);
            let overlapped = first..run.partition_point(|mapping| mapping.start < end);
            if let Some((lowest, highest)) =
                run[overlapped.clone()].first().zip(run[overlapped.clone()].last())
            {
                let below =
                    (lowest.start < start).then(|| Mapping { end: start, ..lowest.clone() });
                let above = (highest.end > end).then(|| {
                    let file_offset = highest.file_offset.wrapping_add(end - highest.start);
                    Mapping { start: end, file_offset, ..highest.clone() }
                });
                Arc::make_mut(run).splice(overlapped, below.into_iter().chain(above));
            }
            if run.is_empty() {
                self.runs.remove(index);
            } else {
                index += 1;
            }
        }
    }

    /// The last run that starts at or below `address`, or else the first.
    #[inline]
    fn run_for(&self, address: u64) -> usize {
        self.runs.get(1..).map_or(0, |later| later.partition_point(|run| run[0].start <= address))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_address_has_the_offset_of_its_latest_mapping(
            mappings in prop::collection::vec((0..4000u64, prop_oneof![50 => 0..6u64, 1 => 0..900u64]), 0..1500),
        ) {
            let dso = Dso::for_tests();
            let (mut space, mut offsets) = (AddressSpace::default(), vec![None; 5000]);
            for (number, (start, length)) in (0u64..).zip(mappings) {
                let file_offset = number << 16;
                space.insert(Mapping { start, end: start + length, file_offset, dso: Arc::clone(&dso), version: 0, shared: None });
                (0..length).for_each(|step| offsets[(start + step) as usize] = Some(file_offset + step));
            }
            for (address, offset) in (0u64..).zip(offsets) {
                let found = space.find(address).map(|mapping| mapping.file_offset + address - mapping.start);
                prop_assert_eq!(found, offset);
            }
        }
    }
}
