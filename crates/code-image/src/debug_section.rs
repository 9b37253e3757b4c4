//! The sections that hold DWARF and unwind tables, made ready for a DWARF reader.

use std::io::Read;
use std::ops::Range;

use crate::file::Bytes;
use crate::image::Section;
use crate::{Error, Image, LinkAddr, elf_symbols, relocation};

/// Far above any real section's ratio; it keeps a small file from filling the memory.
const MAX_EXPANSION: u64 = 1 << 12;

/// A section's contents, decompressed and relocated.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DebugSection<'a> {
    /// Empty if the file has no such section.
    pub bytes: &'a [u8],
    /// Where it is loaded, which the pointers in `.eh_frame` count from.
    pub address: u64,
    /// The byte order of the numbers in it.
    pub is_big_endian: bool,
}

impl Image {
    /// Whether this file itself holds DWARF.
    pub fn has_debug_info(&self) -> bool {
        self.find_debug_section(".debug_info").is_some()
    }

    /// A section such as `.debug_info` or `.eh_frame`. It is decoded on first use, and kept.
    ///
    /// In a relocatable file, code has the addresses that its symbols have, and everything else
    /// that is loaded lies outside [`Image::code_ranges`].
    pub fn debug_section(&self, name: &str) -> Result<DebugSection<'_>, Error> {
        let is_big_endian = self.endian == object::Endianness::Big;
        let Some((index, section)) = self.find_debug_section(name) else {
            return Ok(DebugSection { is_big_endian, ..DebugSection::default() });
        };
        match section.decoded.get_or_init(|| self.decode(index, section)) {
            Ok(bytes) => Ok(DebugSection { bytes, address: section.address, is_big_endian }),
            Err(reason) => Err(Error::Damaged(format!("section {name}: {reason}"))),
        }
    }

    /// Where its code is. DWARF also describes code that the linker dropped, outside these ranges.
    pub fn code_ranges(&self) -> Vec<Range<LinkAddr>> {
        (elf_symbols::section_ranges(self).into_iter().zip(&self.sections))
            .filter_map(|(range, section)| range.filter(|_| section.is_code()))
            .map(|range| LinkAddr(range.start)..LinkAddr(range.end))
            .collect()
    }

    fn find_debug_section(&self, name: &str) -> Option<(usize, &Section)> {
        let bare = name.strip_prefix('.')?.as_bytes();
        self.sections.iter().enumerate().find(|(_, section)| {
            let found = self.section_name(section);
            section.kind != object::elf::SHT_NOBITS
                && (found == name.as_bytes() || found.strip_prefix(b".z") == Some(bare))
        })
    }

    fn decode(&self, index: usize, section: &Section) -> Result<Bytes, String> {
        let mut bytes = self.contents(section).ok_or("it reaches outside the file")?;
        if section.is_compressed() || self.section_name(section).starts_with(b".z") {
            let (method, size, start) =
                self.compression_header(section, &bytes).ok_or("its header is cut short")?;
            bytes = Bytes::new(decompress(method, size, bytes.get(start..).unwrap_or_default())?);
        }
        // Split DWARF has no relocations, and a package of it is too large to copy for nothing.
        if self.is_relocatable() && !self.section_name(section).ends_with(b".dwo") {
            let mut copy = bytes.to_vec();
            relocation::apply(self, index, &mut copy)?;
            bytes = Bytes::new(copy);
        }
        Ok(bytes)
    }

    /// The method, the size once decompressed, and the header's own size.
    fn compression_header(&self, section: &Section, bytes: &[u8]) -> Option<(u32, u64, usize)> {
        Some(if !section.is_compressed() {
            (ZLIB, u64::from_be_bytes(*bytes.strip_prefix(b"ZLIB")?.first_chunk()?), 12)
        } else if self.is_64_bit() {
            (self.u32_at(bytes, 0)?, self.u64_at(bytes, 8)?, 24)
        } else {
            (self.u32_at(bytes, 0)?, self.u32_at(bytes, 4)?.into(), 12)
        })
    }
}

const ZLIB: u32 = 1;
const ZSTD: u32 = 2;

fn decompress(method: u32, size: u64, packed: &[u8]) -> Result<Vec<u8>, String> {
    if size / MAX_EXPANSION > packed.len() as u64 {
        return Err(format!("{} compressed bytes claim to hold {size}", packed.len()));
    }
    let mut bytes = Vec::new();
    match method {
        ZLIB => flate2::bufread::ZlibDecoder::new(packed).take(size).read_to_end(&mut bytes),
        ZSTD => zstd::Decoder::with_buffer(packed)
            .and_then(|decoder| decoder.take(size).read_to_end(&mut bytes)),
        _ => return Err(format!("its compression method, {method}, is unknown")),
    }
    .map_err(|error| error.to_string())?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err("it is cut short".to_owned()) }
}
