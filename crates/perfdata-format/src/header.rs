//! The start of a file or pipe, and the tables that a file's header points to.
//!
//! ```text
//! perf:  header | IDs | attributes |                  data | feature table | features
//! ours:  header | IDs | attributes | early features | data | feature table | late features
//! ```
//!
//! perf writes its features last, so a killed recorder leaves none. We write them before the data,
//! in space that perf passes over: [`EARLY_FEATURES_MAGIC`], then for each a 64-bit number, a
//! 64-bit size and the section padded to 8 bytes. The table after the data points back to them.

use std::ops::Range;

use crate::Error;
use crate::bytes::{ByteOrder, Cursor, Encoder};

/// `PERFILE2` as a little-endian number, so that it also shows the byte order.
const MAGIC: u64 = u64::from_le_bytes(*b"PERFILE2");
/// The magic up to perf 3.3, which is the same text in either byte order.
const OLD_MAGIC: &[u8; 8] = b"PERFFILE";
const MAGICS: [[u8; 8]; 3] = [MAGIC.to_le_bytes(), MAGIC.to_be_bytes(), *OLD_MAGIC];
pub(crate) const EARLY_FEATURES_MAGIC: &[u8; 8] = b"PERFEAT1";
pub(crate) const PIPE_HEADER_SIZE: usize = 16;
pub(crate) const FILE_HEADER_SIZE: usize = 104;
pub(crate) const SECTION_SIZE: usize = 16;

/// What the first 16 bytes say.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prefix {
    pub(crate) order: ByteOrder,
    pub(crate) size: u64,
}

impl Prefix {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let order = match bytes.first_chunk() {
            _ if bytes.is_empty() => return Err(Error::Empty),
            Some(&magic) if ByteOrder::Little.u64(magic) == MAGIC => ByteOrder::Little,
            Some(&magic) if ByteOrder::Big.u64(magic) == MAGIC => ByteOrder::Big,
            // The header's size follows, and is under 256.
            Some(OLD_MAGIC) if bytes.get(8) == Some(&0) => ByteOrder::Big,
            Some(OLD_MAGIC) => ByteOrder::Little,
            _ => return Err(Error::NotPerfData { start: bytes[..bytes.len().min(8)].to_vec() }),
        };
        let size =
            Cursor::new(&bytes[8..], order).u64().ok_or(Error::DamagedHeader { part: "header" })?;
        Ok(Self { order, size })
    }

    /// Whether `bytes` begin with the magic of a recording.
    pub(crate) fn starts(bytes: &[u8]) -> bool {
        MAGICS.iter().any(|magic| bytes.starts_with(magic))
    }

    /// Where the first recording that begins within `bytes` does. The magic alone could be a word
    /// of a command line, so the size of a header must follow it.
    pub(crate) fn find(bytes: &[u8]) -> Option<usize> {
        let sizes = PIPE_HEADER_SIZE as u64..=FILE_HEADER_SIZE as u64;
        let is_header = |&start: &usize| {
            Self::parse(&bytes[start..]).is_ok_and(|header| sizes.contains(&header.size))
        };
        let first = |magic| memchr::memmem::find_iter(bytes, magic).find(is_header);
        MAGICS.iter().filter_map(first).min()
    }

    pub(crate) fn is_pipe(self) -> bool {
        self.size == PIPE_HEADER_SIZE as u64
    }

    pub(crate) fn encode(encoder: &mut Encoder<'_>, size: usize) {
        encoder.u64(MAGIC);
        encoder.u64(size as u64);
    }
}

/// `struct perf_file_section`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Section {
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl Section {
    pub(crate) fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        Some(Self { offset: cursor.u64()?, size: cursor.u64()? })
    }

    pub(crate) fn encode(self, encoder: &mut Encoder<'_>) {
        encoder.u64(self.offset);
        encoder.u64(self.size);
    }

    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }

    pub(crate) fn of(self, file: &[u8]) -> Option<&[u8]> {
        file.get(usize::try_from(self.offset).ok()?..)?.get(..usize::try_from(self.size).ok()?)
    }
}

/// `struct perf_file_header`.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileHeader {
    /// The size of an attribute and the section that points to its IDs.
    pub(crate) attr_entry_size: u64,
    pub(crate) attrs: Section,
    /// Its size is zero until the recorder has finished.
    pub(crate) data: Section,
    pub(crate) features: [u64; 4],
}

impl FileHeader {
    pub(crate) fn parse(file: &[u8], prefix: Prefix) -> Option<Self> {
        let header = Section { offset: 0, size: prefix.size }.of(file)?;
        let cursor = &mut Cursor::new(header.get(PIPE_HEADER_SIZE..)?, prefix.order);
        let (attr_entry_size, attrs, data) =
            (cursor.u64()?, Section::parse(cursor)?, Section::parse(cursor)?);
        let _event_types = Section::parse(cursor)?;
        // The oldest headers end here.
        let mut features = [(); 4].map(|()| cursor.u64().unwrap_or(0));
        // The bitmap is an array of C longs, so a 32-bit big-endian machine has each pair of halves
        // the other way round. Every real recording has some feature below 32.
        if prefix.order == ByteOrder::Big && features[0] as u32 == 0 {
            features = features.map(|word| word.rotate_left(32));
        }
        Some(Self { attr_entry_size, attrs, data, features })
    }

    pub(crate) fn encode(&self, encoder: &mut Encoder<'_>) {
        Prefix::encode(encoder, FILE_HEADER_SIZE);
        encoder.u64(self.attr_entry_size);
        for section in [self.attrs, self.data, Section::default()] {
            section.encode(encoder);
        }
        self.features.iter().for_each(|&word| encoder.u64(word));
    }
}
