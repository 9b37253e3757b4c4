//! An ELF file's headers.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, U32, U64, elf, pod};

use crate::file::Bytes;
use crate::text::string_at;
use crate::{
    BuildId, Error, FileOffset, GoTable, LinkAddr, NameStyle, RuntimeAddr, SymbolTable, elf_symbols,
};

/// An ELF file: a program, library, kernel, kernel module or separate debug file.
pub struct Image {
    pub(crate) bytes: Bytes,
    pub(crate) endian: Endianness,
    pub(crate) machine: elf::Machine,
    pub(crate) sections: Vec<Section>,
    pub(crate) go_table: OnceLock<Option<GoTable>>,
    path: Option<PathBuf>,
    is_64_bit: bool,
    is_relocatable: bool,
    segments: Vec<Segment>,
    section_names: Option<Bytes>,
    build_id: Option<BuildId>,
}

/// A `PT_LOAD` program header.
struct Segment {
    address: u64,
    offset: u64,
    file_size: u64,
    memory_size: u64,
}

pub(crate) struct Section {
    name: u32,
    pub(crate) kind: elf::SectionType,
    flags: u64,
    pub(crate) address: u64,
    offset: u64,
    pub(crate) size: u64,
    pub(crate) link: u32,
    pub(crate) align: u64,
    pub(crate) entry_size: u64,
    /// The contents once decompressed and relocated, or what is wrong with them.
    pub(crate) decoded: OnceLock<Result<Bytes, String>>,
}

impl Section {
    pub(crate) fn is_loaded(&self) -> bool {
        self.flags & elf::SHF_ALLOC.0 != 0
    }

    pub(crate) fn is_code(&self) -> bool {
        self.is_loaded() && self.flags & elf::SHF_EXECINSTR.0 != 0
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.flags & elf::SHF_COMPRESSED.0 != 0
    }

    pub(crate) fn is_thread_local(&self) -> bool {
        self.flags & elf::SHF_TLS.0 != 0
    }
}

impl Image {
    /// Maps a file and reads its headers. FIFOs and devices are refused without being opened.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: Some(path.to_owned()), ..Self::parse(Bytes::map(path)?)? })
    }

    /// Reads a file that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::parse(Bytes::new(bytes))
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where it was opened.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Its GNU build ID.
    pub fn build_id(&self) -> Option<BuildId> {
        self.build_id
    }

    /// Its build ID or else the hash of its contents, as [`BuildId::identify`] gives.
    pub fn identity(&self) -> BuildId {
        self.build_id.unwrap_or_else(|| BuildId::of_contents(&self.bytes))
    }

    /// Takes the file out of this process's resident memory, until it is next read.
    #[doc(hidden)]
    pub fn release_pages(&self) {
        self.bytes.release_pages();
    }

    /// Does so after a pass over a large file, of which only scattered parts are read again.
    #[doc(hidden)]
    pub fn release_pages_if_large(&self) {
        const LARGE: usize = 16 << 20;
        if self.bytes.len() >= LARGE {
            self.release_pages();
        }
    }

    /// Whether its class is ELF64.
    pub fn is_64_bit(&self) -> bool {
        self.is_64_bit
    }

    /// Whether it is an object file, as kernel modules are. Such a file has no addresses, so its
    /// symbols count from the start of its code, laid out as the kernel would load it.
    pub fn is_relocatable(&self) -> bool {
        self.is_relocatable
    }

    /// Whether it has a full symbol table, rather than only the dynamic one.
    pub fn has_symtab(&self) -> bool {
        self.sections.iter().any(|section| section.kind == elf::SHT_SYMTAB)
    }

    /// Its `.gnu_debugdata`: an xz-compressed ELF file with the symbols that were stripped.
    pub fn mini_debug_info(&self) -> Option<&[u8]> {
        let section = self.section_named(b".gnu_debugdata")?;
        self.bytes.get(section.offset.try_into().ok()?..)?.get(..section.size.try_into().ok()?)
    }

    /// Whether the code was left out, as in a separate debug file. Its offsets then mean nothing.
    pub fn is_debug_only(&self) -> bool {
        let mut code = self.sections.iter().filter(|section| section.is_code()).peekable();
        code.peek().is_some() && code.all(|section| section.kind == elf::SHT_NOBITS)
    }

    /// The address at which the byte at `offset` is loaded.
    ///
    /// Each segment has its own distance between the two; in files linked by lld they all differ.
    pub fn link_address(&self, offset: FileOffset) -> Option<LinkAddr> {
        let find = |size: fn(&Segment) -> u64| {
            self.segments.iter().find_map(|segment| {
                let distance = offset.0.checked_sub(segment.offset)?;
                (distance < size(segment)).then(|| LinkAddr(segment.address.wrapping_add(distance)))
            })
        };
        // The start of `.bss` shares a mapping with the data before it.
        find(|segment| segment.file_size).or_else(|| find(|segment| segment.memory_size))
    }

    /// What a process added to each of the file's addresses, if it mapped the code that begins at
    /// `offset` to `start`. That also places `.bss`, which no mapping of the file holds.
    #[doc(hidden)]
    pub fn load_bias(&self, start: RuntimeAddr, offset: FileOffset) -> Option<u64> {
        // A mapping begins with a whole page, whose first bytes may be another segment's.
        let is_mapped = |section: &&Section| section.offset.saturating_add(section.size) > offset.0;
        let code = self.sections.iter().filter(|section| section.is_code()).find(is_mapped)?;
        Some(start.0.wrapping_sub(offset.0).wrapping_add(code.offset).wrapping_sub(code.address))
    }

    /// Whether any of its segments takes up `address` once it is loaded.
    #[doc(hidden)]
    pub fn occupies(&self, address: LinkAddr) -> bool {
        self.segments.iter().any(|segment| {
            address.0.checked_sub(segment.address).is_some_and(|into| into < segment.memory_size)
        })
    }

    /// Where in the file the byte at `address` is.
    pub fn file_offset(&self, address: LinkAddr) -> Option<FileOffset> {
        self.segments.iter().find_map(|segment| {
            let distance = address.0.checked_sub(segment.address)?;
            (distance < segment.file_size)
                .then(|| FileOffset(segment.offset.wrapping_add(distance)))
        })
    }

    /// What the file holds from `address` to the end of its segment.
    pub fn bytes_at(&self, address: LinkAddr) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let distance = address.0.checked_sub(segment.address)?;
            let size = segment.file_size.checked_sub(distance).filter(|&size| size > 0)?;
            let start = usize::try_from(segment.offset.checked_add(distance)?).ok()?;
            self.bytes.get(start..)?.get(..size.try_into().ok()?)
        })
    }

    /// Its symbols and PLT stubs. The full symbol table is taken from `debug_file` if one is given.
    pub fn symbols(
        &self,
        debug_file: Option<&Image>,
        style: NameStyle,
    ) -> Result<SymbolTable, Error> {
        Ok(elf_symbols::collect(self, debug_file.unwrap_or(self))?.finish(style))
    }

    pub(crate) fn section_name(&self, section: &Section) -> &[u8] {
        string_at(self.section_names.as_deref().unwrap_or_default(), section.name)
    }

    pub(crate) fn section_named(&self, name: &[u8]) -> Option<&Section> {
        self.sections.iter().find(|section| self.section_name(section) == name)
    }

    pub(crate) fn contents(&self, section: &Section) -> Option<Bytes> {
        self.bytes.part(section.offset, section.size).filter(|_| section.kind != elf::SHT_NOBITS)
    }

    /// Reads a number in the file's byte order.
    pub(crate) fn u32_at(&self, bytes: &[u8], offset: usize) -> Option<u32> {
        Some(pod::from_bytes::<U32<_>>(bytes.get(offset..)?).ok()?.0.get(self.endian))
    }

    pub(crate) fn u64_at(&self, bytes: &[u8], offset: usize) -> Option<u64> {
        Some(pod::from_bytes::<U64<_>>(bytes.get(offset..)?).ok()?.0.get(self.endian))
    }

    fn parse(bytes: Bytes) -> Result<Self, Error> {
        match bytes.strip_prefix(&elf::ELFMAG) {
            Some([1, ..]) => Self::parse_class::<elf::FileHeader32<Endianness>>(&bytes),
            Some(_) => Self::parse_class::<elf::FileHeader64<Endianness>>(&bytes),
            None => return Err(Error::NotElf),
        }
        .map_err(Error::damaged)
    }

    fn parse_class<Elf: FileHeader<Endian = Endianness>>(bytes: &Bytes) -> object::Result<Self> {
        let data: &[u8] = bytes;
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let programs = header.program_headers(endian, data)?;
        let segments = programs.iter().filter(|program| program.p_type(endian) == elf::PT_LOAD);
        let segments = segments.map(|program| Segment {
            address: program.p_vaddr(endian).into(),
            offset: program.p_offset(endian).into(),
            file_size: program.p_filesz(endian).into(),
            memory_size: program.p_memsz(endian).into(),
        });
        let sections = header.section_headers(endian, data)?;
        let build_id = BuildId::among_notes::<Elf>(data, endian, sections, programs);
        let sections = sections.iter().map(|section| Section {
            name: section.sh_name(endian),
            kind: section.sh_type(endian),
            flags: section.sh_flags(endian).0,
            address: section.sh_addr(endian).into(),
            offset: section.sh_offset(endian).into(),
            size: section.sh_size(endian).into(),
            link: section.sh_link(endian),
            align: section.sh_addralign(endian).into(),
            entry_size: section.sh_entsize(endian).into(),
            decoded: OnceLock::new(),
        });
        let sections: Vec<_> = sections.collect();
        let section_names = (header.shstrndx(endian, data).ok())
            .and_then(|index| sections.get(index as usize))
            .and_then(|section| bytes.part(section.offset, section.size));

        Ok(Self {
            bytes: bytes.clone(),
            endian,
            machine: header.e_machine(endian),
            sections,
            go_table: OnceLock::new(),
            path: None,
            is_64_bit: header.is_class_64(),
            is_relocatable: header.e_type(endian) == elf::ET_REL,
            segments: segments.collect(),
            section_names,
            build_id,
        })
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image")
            .field("path", &self.path)
            .field("build_id", &self.build_id)
            .finish_non_exhaustive()
    }
}
