//! Measures how deeply inlined calls nest, since `addr2line` recurses once for each level.

use super::sections::Reader;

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
