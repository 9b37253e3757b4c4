//! A file's DWARF, read one unit at a time as questions reach it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;

use code_image::{Image, LineProgram, LineTable, LinkAddr};
use gimli::{EndianSlice, RunTimeEndian, UnitHeader};

use super::die::Die;
use super::scope::UnitOutline;

pub(super) type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

pub(crate) struct Dwarf<'a> {
    pub(super) sections: gimli::Dwarf<Reader<'a>>,
    /// The file with the code, and so with `.eh_frame`.
    pub(super) image: &'a Image,
    /// The file with the DWARF, which may be the same.
    pub(super) debug_file: &'a Image,
    pub(super) headers: Vec<UnitHeader<Reader<'a>>>,
    units: Vec<OnceCell<Option<Box<Unit<'a>>>>>,
    code: Vec<Range<LinkAddr>>,
}

pub(super) struct Unit<'a> {
    pub(super) dwarf: &'a Dwarf<'a>,
    pub(super) raw: gimli::Unit<Reader<'a>>,
    lines: OnceCell<LineTable>,
    outline: OnceCell<UnitOutline>,
}

impl<'a> Dwarf<'a> {
    pub(crate) fn new(image: &'a Image, debug_file: &'a Image) -> Result<Self, code_image::Error> {
        use gimli::SectionId::{DebugMacinfo, DebugMacro, DebugNames};
        let sections = gimli::Dwarf::load(|id| match id {
            DebugMacinfo | DebugMacro | DebugNames => Ok(Reader::default()),
            _ => debug_file.debug_section(id.name()).map(reader),
        })?;
        let mut headers = Vec::new();
        let mut units = sections.units();
        while let Some(header) = tolerate(units.next()).flatten() {
            headers.push(header);
        }
        let units = headers.iter().map(|_| OnceCell::new()).collect();
        Ok(Self { sections, image, debug_file, headers, units, code: debug_file.code_ranges() })
    }

    pub(super) fn unit(&'a self, index: usize) -> Option<&'a Unit<'a>> {
        let read = || {
            let raw = tolerate(self.sections.unit(self.headers[index]))?;
            let (lines, outline) = Default::default();
            Some(Box::new(Unit { dwarf: self, raw, lines, outline }))
        };
        self.units.get(index)?.get_or_init(read).as_deref()
    }

    pub(super) fn units(&'a self) -> impl Iterator<Item = &'a Unit<'a>> {
        (0..self.headers.len()).filter_map(|index| self.unit(index))
    }

    /// The entry at an offset in `.debug_info`.
    pub(super) fn die(&'a self, offset: usize) -> Option<Die<'a>> {
        let after = self.headers.partition_point(|header| header.offset().0 <= offset);
        let unit = self.unit(after.checked_sub(1)?)?;
        unit.die(gimli::UnitOffset(offset - unit.raw.header.offset().0))
    }

    pub(super) fn unit_at(&'a self, address: u64) -> Option<&'a Unit<'a>> {
        self.units().find(|unit| {
            unit.root()
                .is_some_and(|root| root.ranges().iter().any(|range| range.contains(&address)))
        })
    }

    pub(super) fn is_big_endian(&self) -> bool {
        use gimli::{Reader, Section};
        self.sections.debug_info.reader().endian() == RunTimeEndian::Big
    }

    pub(super) fn is_code(&self, address: u64) -> bool {
        self.code.iter().any(|range| range.contains(&LinkAddr(address)))
    }
}

impl<'a> Unit<'a> {
    pub(super) fn die(&'a self, offset: gimli::UnitOffset) -> Option<Die<'a>> {
        Some(Die { unit: self, entry: self.raw.entry(offset).ok()? })
    }

    pub(super) fn root(&'a self) -> Option<Die<'a>> {
        self.die(self.raw.header.root_offset())
    }

    pub(super) fn outline(&'a self) -> &'a UnitOutline {
        self.outline.get_or_init(|| UnitOutline::read(self))
    }

    pub(super) fn lines(&self) -> &LineTable {
        let read = || tolerate(LineTable::read(self.dwarf.debug_file, self.line_program()?));
        self.lines.get_or_init(|| read().unwrap_or_default())
    }

    /// The source files, without the cost of [`Self::lines`].
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let read = || tolerate(LineTable::read_files(self.dwarf.debug_file, self.line_program()?));
        read().unwrap_or_default()
    }

    fn line_program(&self) -> Option<LineProgram<'a>> {
        Some(LineProgram {
            offset: self.raw.line_program.as_ref()?.header().offset().0,
            directory: self.raw.comp_dir.unwrap_or_default().slice(),
            name: self.raw.name.unwrap_or_default().slice(),
        })
    }
}

pub(super) fn reader(section: code_image::DebugSection<'_>) -> Reader<'_> {
    let endian = if section.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    EndianSlice::new(section.bytes, endian)
}

/// Damage costs the unit that has it, and leaves the others of use.
pub(super) fn tolerate<T>(result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| log::warn!("skipping damaged debug information: {error}")).ok()
}
