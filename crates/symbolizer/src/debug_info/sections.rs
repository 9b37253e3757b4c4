//! Hands a file's sections to the DWARF reader.

use code_image::Image;
use gimli::{DebugInfoOffset, DwoId, EndianSlice, RunTimeEndian, Section, SectionId};

use super::Result;

pub(super) type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;

pub(super) fn section<'a>(image: &'a Image, name: &str) -> Result<Reader<'a>> {
    let section = image.debug_section(name)?;
    let endian = if section.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    Ok(EndianSlice::new(section.bytes, endian))
}

/// The sections that describe code. The others are large, often compressed, and of no use here.
pub(super) fn load(image: &Image) -> Result<Dwarf<'_>> {
    use SectionId::*;
    Dwarf::load(|id| match id {
        DebugAbbrev | DebugAddr | DebugInfo | DebugLine | DebugLineStr | DebugRanges
        | DebugRngLists | DebugStr | DebugStrOffsets => section(image, id.name()),
        _ => Ok(Reader::default()),
    })
}

/// The split unit numbered `id`, if the `.dwo` or `.dwp` file `image` has it.
pub(super) fn load_split<'a>(
    image: &'a Image,
    id: DwoId,
    skeleton: &Dwarf<'a>,
) -> Result<Option<Dwarf<'a>>> {
    let load =
        |id: SectionId| id.dwo_name().map_or(Ok(Reader::default()), |name| section(image, name));
    let mut dwarf = if load(SectionId::DebugCuIndex)?.is_empty() {
        let mut dwarf = Dwarf::load(load)?;
        dwarf.make_dwo(skeleton);
        dwarf
    } else {
        match gimli::DwarfPackage::load(load, Reader::default())?.find_cu(id, skeleton)? {
            Some(dwarf) => dwarf,
            None => return Ok(None),
        }
    };
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        if dwarf.unit(header)?.dwo_id == Some(id) {
            narrow(&mut dwarf, DebugInfoOffset(header.offset().0))?;
            return Ok(Some(dwarf));
        }
    }
    Ok(None)
}

/// Hides every unit but the one at `offset`.
pub(super) fn narrow(dwarf: &mut Dwarf<'_>, offset: DebugInfoOffset) -> Result<()> {
    let size = dwarf.debug_info.header_from_offset(offset)?.length_including_self();
    dwarf.debug_info = dwarf.debug_info.reader().range(offset.0..offset.0 + size).into();
    Ok(())
}
