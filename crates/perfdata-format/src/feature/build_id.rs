//! Build IDs, in the header's table and as records of a pipe.

use crate::bytes::{Cursor, Encoder, until_nul};
use crate::record::{BUILD_ID_SPACE, HEADER_SIZE, Header};
use crate::{CpuMode, RecordKind};

/// The build ID that a file had when it was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildIdEntry {
    /// Whether the file is the kernel's or a program's.
    pub cpu_mode: CpuMode,
    /// -1 for the host, or the process of a virtual machine.
    pub pid: i32,
    /// Up to 20 bytes. Before perf 5.11 a shorter ID was padded with zeros.
    pub build_id: Vec<u8>,
    /// The file's path, or a name such as `[kernel.kallsyms]`.
    pub filename: Vec<u8>,
}

/// The byte after the ID holds its length.
const MISC_BUILD_ID_SIZE: u16 = 1 << 15;

impl BuildIdEntry {
    pub(crate) fn parse(body: &mut Cursor<'_>, misc: u16) -> Option<Self> {
        let (pid, id, [size, ..]) =
            (body.i32()?, body.array::<BUILD_ID_SPACE>()?, body.array::<4>()?);
        let size = if misc & MISC_BUILD_ID_SIZE != 0 { size.into() } else { BUILD_ID_SPACE };
        let (build_id, filename) = (id.get(..size)?.to_vec(), until_nul(body.rest()).to_vec());
        Some(Self { cpu_mode: CpuMode::from_misc(misc), pid, build_id, filename })
    }

    pub(crate) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        body.i32(self.pid);
        body.padded_build_id(&self.build_id);
        // The fields so far end halfway through a word, and a record is whole words.
        body.aligned_text(&self.filename, 8);
        body.zeros(4);
        self.cpu_mode.misc() | MISC_BUILD_ID_SIZE
    }
}

pub(super) fn parse_table(cursor: &mut Cursor<'_>) -> Option<Vec<BuildIdEntry>> {
    let mut entries = Vec::new();
    while let Some(header) = Header::parse(cursor.rest(), cursor.order) {
        let body = cursor.bytes(header.size.into())?.get(HEADER_SIZE..)?;
        entries.push(BuildIdEntry::parse(&mut Cursor::new(body, cursor.order), header.misc)?);
    }
    Some(entries)
}

pub(super) fn encode_table(encoder: &mut Encoder<'_>, entries: &[BuildIdEntry]) {
    for entry in entries {
        if let Err(error) = Header::frame(encoder, |body| (RecordKind(0), entry.encode(body))) {
            log::warn!("a build ID is left out: {error}");
        }
    }
}
