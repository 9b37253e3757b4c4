//! Chooses the rule for an address, from the tables and from the instructions there.

use code_image::{FileOffset, Image, LinkAddr};

use super::arch::FrameConventions;
use super::rule::{Recovery, Rule};
use super::{StackEnd, Tables, go};

/// The instructions around the one at which a frame continues.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    image: &'a Image,
    address: u64,
}

impl<'a> Code<'a> {
    /// For a return address, `address` is that of the byte before it.
    pub(super) fn new(image: &'a Image, address: LinkAddr, is_return: bool) -> Self {
        Self { image, address: address.0.wrapping_add(is_return.into()) }
    }

    /// The bytes from `distance` past that instruction's start.
    pub(super) fn at(self, distance: i64) -> &'a [u8] {
        let address = LinkAddr(self.address.wrapping_add_signed(distance));
        self.image.bytes_at(address).unwrap_or_default()
    }

    /// The little-endian instruction that is `count` further on, where each has four bytes.
    pub(super) fn instruction(self, count: i64) -> Option<u32> {
        self.at(4 * count).first_chunk().copied().map(u32::from_le_bytes)
    }

    pub(super) fn offset_in(self, section: &str) -> Option<u64> {
        let range = self.image.section_range(section)?;
        range.contains(&self.address).then(|| self.address - range.start)
    }

    fn is_in_plt(self) -> bool {
        [".plt", ".plt.sec", ".plt.got", ".iplt"].iter().any(|name| self.offset_in(name).is_some())
    }

    /// Whether this return address is in the first function of a process or of a thread. The
    /// dynamic loader's has no table, and neither have musl's.
    pub(super) fn is_outermost_call(self, conventions: &dyn FrameConventions) -> bool {
        const LONGEST_START: u64 = 96;
        self.distance_from_entry_point().is_some_and(|distance| distance < LONGEST_START)
            || conventions.is_first_return_of_stack(self)
    }

    fn distance_from_entry_point(self) -> Option<u64> {
        const E_ENTRY: FileOffset = FileOffset(24);
        let entry = self.image.word_at(self.image.link_address(E_ENTRY)?)?;
        (entry != 0).then(|| self.address.wrapping_sub(entry))
    }
}

/// The rule at `address`, which for a return address is that of the byte before it.
pub(super) fn find_rule(
    conventions: &dyn FrameConventions,
    tables: &Tables,
    address: LinkAddr,
    is_return: bool,
    starts_function: &dyn Fn() -> bool,
) -> Result<Rule, StackEnd> {
    let layout = conventions.layout();
    if tables.image().machine().0 != layout.elf_machine {
        return Err(StackEnd::BinaryMissing);
    }
    let code = Code::new(tables.image(), address, is_return);
    if let Some(rule) = conventions.signal_rule(code) {
        return Ok(rule);
    }
    if let Some(function) = tables.image().go_table().and_then(|table| table.function_at(address))
        && let Some(rule) = go::rule(conventions, function, code, address, is_return)
    {
        return rule;
    }
    // Some compilers leave epilogues out of their tables.
    if !is_return && conventions.is_return_instruction(code) {
        return Ok(conventions.entry_rule());
    }
    match tables.rule(layout, address) {
        // The call overwrote that register, so this is assembly with an empty table.
        Ok(Rule { return_address: Recovery::In(slot), .. })
            if is_return && [layout.link, layout.pc].contains(&Some(slot)) => {}
        Err(StackEnd::NoUnwindTable) => {}
        found => return found,
    }
    if is_return {
        if code.is_outermost_call(conventions) {
            return Err(StackEnd::Complete);
        }
    } else if code.distance_from_entry_point() == Some(0) {
        return Err(StackEnd::Complete);
    } else if let Some(rule) = conventions.partial_frame_rule(code) {
        return Ok(rule);
    } else if code.is_in_plt() || starts_function() {
        return Ok(conventions.entry_rule());
    }
    Ok(conventions.frame_pointer_rule())
}
