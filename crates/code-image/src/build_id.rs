use std::fmt;
use std::path::Path;

use object::read::elf::NoteIterator;
use object::{Endianness, elf};

use crate::{Error, Image};

const MAX_LEN: usize = 20;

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
        Ok(Image::open(path)?.build_id())
    }

    /// Finds the build ID among ELF notes in this machine's byte order, such as the contents of
    /// `/sys/kernel/notes`.
    pub fn from_notes(notes: &[u8]) -> Option<Self> {
        Self::from_foreign_notes(notes, Endianness::default(), 4)
    }

    pub(crate) fn from_foreign_notes(notes: &[u8], endian: Endianness, align: u64) -> Option<Self> {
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
