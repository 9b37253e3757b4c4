//! Lengthens the stacks of `--call-graph lbr` with the callers that earlier samples saw.
//!
//! The CPU keeps calls in a small ring, so a deep stack overwrites its outermost ones. If a sample's
//! outermost call was in the same slot at the thread's previous sample, it has probably not returned
//! in between, and then neither have its callers.

use foldhash::HashMap;
use perfdata_format::{BranchSampleType, BranchStack};

use crate::{Event, Recording};

/// Bounds the work for each sample of a runaway recursion.
const MOST_CALLS: usize = 1024;

pub(super) struct Stitcher {
    ring_size: u64,
    by_thread: HashMap<i32, KnownStack>,
}

#[derive(Default)]
struct KnownStack {
    /// Each call's source and target, innermost first.
    calls: Vec<(u64, u64)>,
    /// How many of those were in the ring.
    recorded: usize,
    /// The slot of the innermost.
    top_slot: u64,
}

impl Stitcher {
    /// It warns and gives None if the recording lacks what stitching needs.
    pub(super) fn new(recording: &Recording) -> Option<Self> {
        let ring_size = recording.cpu_capability("branches").filter(|&size| size > 0);
        let Some(ring_size) = ring_size.filter(|_| recording.events.iter().any(Self::handles))
        else {
            log::warn!(
                "no stacks are stitched, as the recording does not say where in the CPU's ring its \
                 calls were. That of perf's own `record --call-graph lbr` does"
            );
            return None;
        };
        Some(Self { ring_size: ring_size.into(), by_thread: HashMap::default() })
    }

    pub(super) fn handles(event: &Event) -> bool {
        let needed = BranchSampleType::CALL_STACK | BranchSampleType::HW_INDEX;
        event.attr.branch_sample_type.contains(needed)
    }

    /// The addresses of the calls that `stack` has lost, innermost first.
    pub(super) fn lost_calls(
        &mut self,
        tid: i32,
        stack: BranchStack<'_>,
    ) -> impl Iterator<Item = u64> {
        let ring_size = self.ring_size;
        let mut calls = Vec::from_iter(stack.iter().map(|call| (call.from, call.to)));
        let (recorded, known) = (calls.len(), self.by_thread.entry(tid).or_default());
        // The kernel gives -1 for a slot that it does not know.
        let top_slot = stack.hardware_index().filter(|&slot| slot < ring_size);
        if let (Some(top_slot), Some(outermost)) = (top_slot, calls.last()) {
            let its_slot = (top_slot + ring_size - (recorded as u64 - 1) % ring_size) % ring_size;
            let earlier_depth = ((known.top_slot + ring_size - its_slot) % ring_size) as usize;
            if known.calls[..known.recorded].get(earlier_depth) == Some(outermost) {
                calls.extend(known.calls.iter().skip(earlier_depth + 1).take(MOST_CALLS));
            }
        }
        *known = KnownStack {
            calls,
            recorded: if top_slot.is_some() { recorded } else { 0 },
            top_slot: top_slot.unwrap_or(0),
        };
        known.calls[recorded..].iter().map(|&(from, _)| from)
    }

    pub(super) fn forget_thread(&mut self, tid: i32) {
        self.by_thread.remove(&tid);
    }
}
