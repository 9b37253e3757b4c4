use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{Endianness, ReadCache, ReadRef, elf};
use sha2::{Digest, Sha256};

use crate::file::Bytes;
use crate::{Error, open_regular_file};

const MAX_LEN: usize = 20;
/// How much of a run of notes is searched.
const NOTES_LIMIT: u64 = 1 << 20;

/// The hash by which a linker identifies one build of a file. It is displayed in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BuildId {
    bytes: [u8; MAX_LEN],
    len: u8,
}

impl BuildId {
    /// Returns `None` unless there are 1 to 20 bytes.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut padded = [0; MAX_LEN];
        padded.get_mut(..bytes.len())?.copy_from_slice(bytes);
        (!bytes.is_empty()).then_some(Self { bytes: padded, len: bytes.len() as u8 })
    }

    /// The build ID of the ELF file at `path`, if it has one. Only its headers and notes are read.
    pub fn of_file(path: &Path) -> Result<Option<Self>, Error> {
        Self::of_open_file(&open_regular_file(path)?)
    }

    /// The build ID of an ELF file, if it has one. The file is not mapped, so it is safe to ask
    /// while another process truncates it.
    pub fn of_open_file(file: &File) -> Result<Option<Self>, Error> {
        let data = &ReadCache::new(file);
        match data.read_bytes_at(0, 5).unwrap_or_default().strip_prefix(&elf::ELFMAG) {
            Some([1]) => Self::read::<elf::FileHeader32<Endianness>>(data),
            Some(_) => Self::read::<elf::FileHeader64<Endianness>>(data),
            None => return Err(Error::NotElf),
        }
        .map_err(Error::damaged)
    }

    /// The build ID of an ELF file or, if it has none, the first 20 bytes of its SHA-256 hash.
    pub fn identify(file: &File) -> Result<Self, Error> {
        if let Some(id) = Self::of_open_file(file)? {
            return Ok(id);
        }
        let (mut hash, mut buffer, mut offset) = (Sha256::new(), vec![0; 128 << 10], 0);
        while let count @ 1.. = file.read_at(&mut buffer, offset)? {
            hash.update(&buffer[..count]);
            offset += count as u64;
        }
        Ok(Self::of_hash(hash))
    }

    pub(crate) fn of_contents(contents: &Bytes) -> Self {
        let mut hash = Sha256::new();
        for chunk in contents.chunks(4 << 20) {
            hash.update(chunk);
            // Most of a file is never read again.
            contents.release_pages();
        }
        Self::of_hash(hash)
    }

    fn of_hash(hash: Sha256) -> Self {
        let hash = hash.finalize();
        Self { bytes: std::array::from_fn(|index| hash[index]), len: MAX_LEN as u8 }
    }

    /// Reads the form that is displayed.
    pub fn from_hex(text: &str) -> Option<Self> {
        let (pairs, []) = text.as_bytes().as_chunks() else { return None };
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let bytes = pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8));
        Self::new(&bytes.collect::<Option<Vec<_>>>()?)
    }

    fn read<'a, Elf: FileHeader<Endian = Endianness>>(
        data: impl ReadRef<'a>,
    ) -> object::Result<Option<Self>> {
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let programs = header.program_headers(endian, data)?;
        Ok(Self::among_notes::<Elf>(data, endian, header.section_headers(endian, data)?, programs))
    }

    /// Modules have no segments, and a thoroughly stripped program has no sections.
    pub(crate) fn among_notes<'a, Elf: FileHeader<Endian = Endianness>>(
        data: impl ReadRef<'a>,
        endian: Endianness,
        sections: &[Elf::SectionHeader],
        programs: &[Elf::ProgramHeader],
    ) -> Option<Self> {
        let sections = (sections.iter().filter(|section| section.sh_type(endian) == elf::SHT_NOTE))
            .filter_map(|section| {
                Some((section.file_range(endian)?, section.sh_addralign(endian).into()))
            });
        let segments = (programs.iter().filter(|segment| segment.p_type(endian) == elf::PT_NOTE))
            .map(|program| (program.file_range(endian), program.p_align(endian).into()));
        sections.take(64).chain(segments.take(64)).find_map(|((offset, size), align)| {
            let notes = data.read_bytes_at(offset, size.min(NOTES_LIMIT)).ok()?;
            Self::from_foreign_notes(notes, endian, align)
        })
    }

    /// That of the running kernel.
    pub fn of_running_kernel() -> Option<Self> {
        Self::from_notes(&std::fs::read("/sys/kernel/notes").ok()?)
    }

    /// That of one of its modules, named as the kernel does: `nf_tables`.
    pub fn of_loaded_module(name: &str) -> Option<Self> {
        // The name may come from a recording.
        let notes = format!("/sys/module/{name}/notes/.note.gnu.build-id");
        Self::from_notes(&crate::read_regular_file(notes.as_ref()).ok()?)
    }

    /// Finds the build ID among ELF notes in this machine's byte order.
    pub fn from_notes(notes: &[u8]) -> Option<Self> {
        Self::from_foreign_notes(notes, Endianness::default(), 4)
    }

    fn from_foreign_notes(notes: &[u8], endian: Endianness, align: u64) -> Option<Self> {
        // Notes have the same form in both ELF classes.
        let note = NoteIterator::<elf::FileHeader64<_>>::new(endian, align, notes)
            .ok()?
            .map_while(Result::ok)
            .find(|note| note.name() == b"GNU" && note.n_type(endian) == elf::NT_GNU_BUILD_ID)?;
        // A recording has room for only the beginning of a longer one.
        Self::new(&note.desc()[..note.desc().len().min(MAX_LEN)])
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }

    /// Whether both identify one build. Unlike `==`, this allows for old recordings, which pad
    /// short IDs with zeros and do not state their length.
    pub fn matches(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BuildId({self})")
    }
}
