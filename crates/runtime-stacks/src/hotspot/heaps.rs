//! The heaps in which the JVM keeps the code that it generates.

use std::ops::Range;

use super::tables::Tables;
use crate::memory::Memory;

const MOST_HEAPS: u32 = 8;
const FREE_SEGMENT: u8 = 0xff;
/// Far more steps than the largest blob takes.
const MOST_STEPS: usize = 1 << 14;

/// A heap is cut into segments, and a block is a run of those. A map has a byte for each segment,
/// which says how far back to look for its block's start.
struct Heap {
    addresses: Range<u64>,
    map: u64,
    segment_bits: u32,
}

pub(super) struct Heaps {
    heaps: Vec<Heap>,
    header_size: u32,
    is_used: u32,
}

impl Heaps {
    pub(super) fn read(memory: &impl Memory, tables: &Tables) -> Option<Self> {
        let at = |name| tables.offset(name);
        let list = memory.pointer(tables.address("CodeCache::_heaps")?, 0)?;
        let count = u32::try_from(memory.i32(list, at("GrowableArrayBase::_len")?)?).ok()?;
        let items = memory.pointer(list, at("GrowableArray<int>::_data")?)?;
        let (low, high) = (at("VirtualSpace::_low_boundary")?, at("VirtualSpace::_high_boundary")?);
        let (space, map) = (at("CodeHeap::_memory")?, at("CodeHeap::_segmap")?);
        let heap = |index| {
            let heap = memory.pointer(items, 8 * index)?;
            let bits = memory.i32(heap, at("CodeHeap::_log2_segment_size")?)?;
            Some(Heap {
                addresses: memory.pointer(heap, space + low)?
                    ..memory.pointer(heap, space + high)?,
                map: memory.pointer(heap, map + low)?,
                segment_bits: u32::try_from(bits).ok().filter(|&bits| bits < 32)?,
            })
        };
        Some(Self {
            heaps: (0..count.min(MOST_HEAPS)).map(heap).collect::<Option<_>>()?,
            header_size: tables.size("HeapBlock")?,
            is_used: at("HeapBlock::_header")? + at("HeapBlock::Header::_used")?,
        })
    }

    pub(super) fn contain(&self, address: u64) -> bool {
        self.heaps.iter().any(|heap| heap.addresses.contains(&address))
    }

    /// The address of the blob whose block holds `address`.
    pub(super) fn find_blob(&self, memory: &impl Memory, address: u64) -> Option<u64> {
        let heap = self.heaps.iter().find(|heap| heap.addresses.contains(&address))?;
        let mut segment = (address - heap.addresses.start) >> heap.segment_bits;
        for _ in 0..MOST_STEPS {
            match memory.byte(heap.map.checked_add(segment)?, 0)? {
                FREE_SEGMENT => return None,
                0 => {
                    let block = heap.addresses.start + (segment << heap.segment_bits);
                    let blob = block.checked_add(self.header_size.into())?;
                    return self.is_in_use(memory, blob)?.then_some(blob);
                }
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        None
    }

    pub(super) fn is_in_use(&self, memory: &impl Memory, blob: u64) -> Option<bool> {
        Some(memory.byte(blob - u64::from(self.header_size), self.is_used)? != 0)
    }
}
