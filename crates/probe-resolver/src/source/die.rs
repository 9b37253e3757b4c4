//! One debugging information entry. What is damaged reads as absent.

use std::ops::Range;
use std::path::Path;

use gimli::{AttributeValue, DwAt, DwTag};

use super::dwarf::{Reader, Unit};

/// How many references are followed in a row; damaged ones may form a loop.
pub(super) const MAX_HOPS: usize = 32;

#[derive(Clone)]
pub(super) struct Die<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) entry: gimli::DebuggingInformationEntry<Reader<'a>>,
}

impl<'a> Die<'a> {
    pub(super) fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    /// Its offset in `.debug_info`.
    pub(super) fn offset(&self) -> usize {
        self.unit.raw.header.offset().0 + self.entry.offset().0
    }

    pub(super) fn value(&self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.entry.attr_value(name)
    }

    pub(super) fn number(&self, name: DwAt) -> Option<u64> {
        self.entry.attr(name)?.udata_value()
    }

    pub(super) fn follow(&self, name: DwAt) -> Option<Self> {
        match self.value(name)? {
            AttributeValue::UnitRef(offset) => self.unit.die(offset),
            AttributeValue::DebugInfoRef(offset) => self.unit.dwarf.die(offset.0),
            _ => None,
        }
    }

    /// The entry that this one is a copy or the definition of.
    pub(super) fn origin(&self) -> Option<Self> {
        self.follow(gimli::DW_AT_abstract_origin)
            .or_else(|| self.follow(gimli::DW_AT_specification))
    }

    /// This entry or the nearest of its origins that has the attribute.
    pub(super) fn holder(&self, name: DwAt) -> Option<Self> {
        let mut chain = std::iter::successors(Some(self.clone()), Self::origin).take(MAX_HOPS);
        chain.find(|die| die.entry.has_attr(name))
    }

    pub(super) fn text(&self, name: DwAt) -> Option<&'a str> {
        let holder = self.holder(name)?;
        let text = self.unit.dwarf.sections.attr_string(&holder.unit.raw, holder.value(name)?);
        text.ok()?.to_string().ok()
    }

    pub(super) fn name(&self) -> Option<&'a str> {
        self.text(gimli::DW_AT_name)
    }

    pub(super) fn type_of(&self) -> Option<Self> {
        self.holder(gimli::DW_AT_type)?.follow(gimli::DW_AT_type)
    }

    /// The file that `DW_AT_decl_file` or `DW_AT_call_file` names.
    pub(super) fn file(&self, name: DwAt) -> Option<&'a Path> {
        let holder = self.holder(name)?;
        Some(holder.unit.lines().files().get(holder.number(name)? as usize)?)
    }

    /// The file and line of its declaration.
    pub(super) fn declared_at(&self) -> Option<(&'a Path, u32)> {
        let line = self.holder(gimli::DW_AT_decl_line)?.number(gimli::DW_AT_decl_line)?;
        Some((self.file(gimli::DW_AT_decl_file)?, line.try_into().ok()?))
    }

    /// The file and line of the call that an inlined copy stands for.
    pub(super) fn called_at(&self) -> Option<(&'a Path, u32)> {
        let line = self.number(gimli::DW_AT_call_line)?;
        Some((self.file(gimli::DW_AT_call_file)?, line.try_into().ok()?))
    }

    pub(super) fn children(&self) -> Vec<Self> {
        let mut children = Vec::new();
        let Ok(mut tree) = self.unit.raw.entries_tree(Some(self.entry.offset())) else {
            return children;
        };
        let Ok(mut nodes) = tree.root().map(|root| root.children()) else { return children };
        while let Ok(Some(node)) = nodes.next() {
            children.push(Self { unit: self.unit, entry: node.entry().clone() });
        }
        children
    }

    /// Its code, in the compiler's order, without what the linker dropped.
    pub(super) fn ranges(&self) -> Vec<Range<u64>> {
        let dwarf = self.unit.dwarf;
        let Ok(mut ranges) = dwarf.sections.die_ranges(&self.unit.raw, &self.entry) else {
            return Vec::new();
        };
        std::iter::from_fn(|| ranges.next().ok()?)
            .filter(|range| dwarf.is_code(range.begin))
            .map(|range| range.begin..range.end)
            .collect()
    }

    /// The first instruction to run, of a function or an inlined copy.
    pub(super) fn entry_address(&self) -> Option<u64> {
        let dwarf = self.unit.dwarf;
        let stated = |name| dwarf.sections.attr_address(&self.unit.raw, self.value(name)?).ok()?;
        // The first range is the entry's, even where a cold part has a lower address.
        (stated(gimli::DW_AT_entry_pc).or_else(|| stated(gimli::DW_AT_low_pc)))
            .or_else(|| Some(self.ranges().first()?.start))
            .filter(|&address| dwarf.is_code(address))
    }

    pub(super) fn is_function(&self) -> bool {
        self.is_inlined() || self.tag() == gimli::DW_TAG_subprogram
    }

    pub(super) fn is_inlined(&self) -> bool {
        self.tag() == gimli::DW_TAG_inlined_subroutine
    }

    pub(super) fn is_parameter(&self) -> bool {
        self.tag() == gimli::DW_TAG_formal_parameter
    }

    pub(super) fn is_variable(&self) -> bool {
        self.is_parameter() || self.tag() == gimli::DW_TAG_variable
    }
}
