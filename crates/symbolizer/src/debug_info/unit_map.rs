//! Tells which compilation unit describes an address.

use std::sync::OnceLock;

use code_image::LinkAddr;
use gimli::{DebugAranges, DebugInfoOffset, Range};

use super::Result;
use super::sections::{self, section};
use super::unit::{DwarfFile, Unit};

#[derive(Default)]
pub(super) struct UnitMap {
    /// In order of address.
    ranges: Vec<(Range, DebugInfoOffset)>,
    /// In order of offset.
    slots: Vec<Slot>,
}

pub(super) struct Slot {
    pub(super) offset: DebugInfoOffset,
    pub(super) unit: OnceLock<Option<Unit>>,
}

impl UnitMap {
    /// The units in `.debug_aranges`. Any after a damaged entry are left to [`Self::unlisted`].
    pub(super) fn listed(file: &DwarfFile) -> Result<Self> {
        let mut headers = DebugAranges::from(section(file.image(), ".debug_aranges")?).headers();
        let mut ranges = Vec::new();
        while let Ok(Some(header)) = headers.next() {
            let mut entries = header.entries();
            while let Some(entry) = entries.next().transpose() {
                ranges.extend(entry.map(|entry| (entry.range(), header.debug_info_offset())));
            }
        }
        Ok(Self::new(file, ranges))
    }

    /// The other units, by the ranges that they state themselves. clang lists none by default.
    pub(super) fn unlisted(file: &DwarfFile, listed: &Self) -> Result<Self> {
        let mut dwarf = sections::load(file.image())?;
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let mut headers = dwarf.units();
        let mut ranges = Vec::new();
        while let Ok(Some(header)) = headers.next() {
            let offset = DebugInfoOffset(header.offset().0);
            if listed.slot(offset).is_none()
                && let Ok(unit) = dwarf.unit(header)
                && let Ok(mut stated) = dwarf.unit_ranges(&unit)
            {
                while let Ok(Some(range)) = stated.next() {
                    ranges.push((range, offset));
                }
            }
        }
        Ok(Self::new(file, ranges))
    }

    pub(super) fn find(&self, address: LinkAddr) -> Option<&Slot> {
        let after = self.ranges.partition_point(|(range, _)| range.begin <= address.0);
        let (range, offset) = self.ranges[..after].last()?;
        self.slot(*offset).filter(|_| address.0 < range.end)
    }

    fn new(file: &DwarfFile, mut ranges: Vec<(Range, DebugInfoOffset)>) -> Self {
        ranges.retain(|(range, _)| range.begin < range.end && file.is_code(range.begin));
        // Several units may claim one copy of a function; the linker kept the first.
        ranges.sort_unstable_by_key(|(range, offset)| (range.begin, *offset));
        ranges.dedup_by(|(later, _), (earlier, _)| later.end <= earlier.end);
        let mut offsets: Vec<_> = ranges.iter().map(|&(_, offset)| offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let slots = offsets.into_iter().map(|offset| Slot { offset, unit: OnceLock::new() });
        Self { ranges, slots: slots.collect() }
    }

    fn slot(&self, offset: DebugInfoOffset) -> Option<&Slot> {
        self.slots.get(self.slots.binary_search_by_key(&offset, |slot| slot.offset).ok()?)
    }
}
