//! Measures how deeply inlined calls nest, since `addr2line` recurses once for each level.

use std::sync::OnceLock;

use code_image::LinkAddr;
use gimli::{Range, UnitSectionOffset};

use super::sections::{Dwarf, Reader};

/// This many levels fit a thread's stack, even in an unoptimised build.
pub(super) const MAX_DEPTH: usize = 512;

/// Damage ends the search, as it ends `addr2line`'s.
pub(super) fn is_too_deep(unit: gimli::UnitRef<'_, Reader<'_>>) -> bool {
    let search = || -> gimli::Result<bool> {
        let (mut entries, mut open_calls) = (unit.entries_raw(None)?, Vec::new());
        while !entries.is_empty() && open_calls.len() <= MAX_DEPTH {
            let depth = entries.next_depth();
            while open_calls.pop_if(|open| *open >= depth).is_some() {}
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if abbreviation.tag() == gimli::DW_TAG_inlined_subroutine {
                open_calls.push(depth);
            }
            entries.skip_attributes(abbreviation.attributes())?;
        }
        Ok(open_calls.len() > MAX_DEPTH)
    };
    search().unwrap_or(false)
}

/// Which units claim which addresses. A context for a whole file may look for an address in any
/// unit that claims it, so each of those must be measured first.
#[derive(Default)]
pub(super) struct Claims {
    /// In order of their starts.
    claims: Vec<Claim>,
    /// Each unit that states its ranges, and whether it is too deep.
    units: Vec<(UnitSectionOffset, OnceLock<bool>)>,
    /// Whether a unit that states none is. `addr2line` takes its ranges from its lines.
    is_too_deep_everywhere: bool,
}

struct Claim {
    range: Range,
    /// A position in [`Claims::units`].
    unit: usize,
    /// The highest end of this claim and all before it.
    reach: u64,
}

impl Claims {
    pub(super) fn read(dwarf: &Dwarf<'_>) -> Self {
        let (mut all, mut headers) = (Self::default(), dwarf.units());
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else { continue };
            let unit = unit.unit_ref(dwarf);
            let ranges = stated_ranges(unit).unwrap_or_default();
            if ranges.is_empty() {
                all.is_too_deep_everywhere |= is_too_deep(unit);
            } else {
                let claim = |range| Claim { range, unit: all.units.len(), reach: 0 };
                all.claims.extend(ranges.into_iter().map(claim));
                all.units.push((header.offset(), OnceLock::new()));
            }
        }
        all.claims.sort_unstable_by_key(|claim| claim.range.begin);
        let mut reach = 0;
        for claim in &mut all.claims {
            reach = claim.range.end.max(reach);
            claim.reach = reach;
        }
        all
    }

    pub(super) fn is_too_deep_at(&self, dwarf: &Dwarf<'_>, address: LinkAddr) -> bool {
        let measure = |offset: UnitSectionOffset| {
            let header = dwarf.debug_info.header_from_offset(gimli::DebugInfoOffset(offset.0));
            let unit = header.and_then(|header| dwarf.unit(header));
            unit.is_ok_and(|unit| is_too_deep(unit.unit_ref(dwarf)))
        };
        let begun = self.claims.partition_point(|claim| claim.range.begin <= address.0);
        let near = self.claims[..begun].iter().rev().take_while(|claim| claim.reach > address.0);
        let mut units =
            near.filter(|claim| claim.range.end > address.0).map(|claim| &self.units[claim.unit]);
        self.is_too_deep_everywhere
            || units.any(|(offset, verdict)| *verdict.get_or_init(|| measure(*offset)))
    }
}

/// There are none if the unit repeats an attribute, as readers differ on which one counts.
fn stated_ranges(unit: gimli::UnitRef<'_, Reader<'_>>) -> gimli::Result<Vec<Range>> {
    let root = unit.entry(unit.header.root_offset())?;
    let count = |name| root.attrs().iter().filter(|attribute| attribute.name() == name).count();
    let names = [gimli::DW_AT_low_pc, gimli::DW_AT_high_pc, gimli::DW_AT_ranges];
    if names.into_iter().any(|name| count(name) > 1) {
        return Ok(Vec::new());
    }
    let (mut stated, mut ranges) = (unit.unit_ranges()?, Vec::new());
    while let Some(range) = stated.next()? {
        ranges.extend((range.begin < range.end).then_some(range));
    }
    Ok(ranges)
}
