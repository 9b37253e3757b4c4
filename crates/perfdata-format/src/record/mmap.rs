//! `PERF_RECORD_MMAP` and `PERF_RECORD_MMAP2`.

use super::kind::{MISC_BIT_13, MISC_BIT_14, misc_if};
use super::{CpuMode, RecordKind};
use crate::bytes::{Cursor, Encoder, until_nul};

/// A new mapping. There is no record of an unmapping: this one replaces whatever it overlaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mmap<'a> {
    /// Whose address space it is in: the kernel's or a process's.
    pub cpu_mode: CpuMode,
    /// Whether it holds data and not code.
    pub is_data: bool,
    /// The process, or -1 for the kernel.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// Its first address.
    pub addr: u64,
    /// Its length in bytes.
    pub len: u64,
    /// The offset in the file, in bytes. For the kernel, the address of the symbol in its name.
    pub pgoff: u64,
    /// Which file it is. Present in an `MMAP2` record, and only there.
    pub identity: Option<FileIdentity<'a>>,
    /// The `PROT_*` bits, in an `MMAP2` record.
    pub prot: u32,
    /// The `MAP_*` bits, in an `MMAP2` record.
    pub flags: u32,
    /// The file's path, or a name such as `//anon` or `[vdso]`.
    pub filename: &'a [u8],
    /// The file's build ID, or else a hash of it, where the recorder had to find that itself. It
    /// follows the name, where perf does not look.
    pub added_id: Option<&'a [u8]>,
}

/// How an `MMAP2` record tells its file from another of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileIdentity<'a> {
    /// By its place in a file system.
    Inode {
        /// The device's major number.
        major: u32,
        /// The device's minor number.
        minor: u32,
        /// The inode's number.
        inode: u64,
        /// How often that number has been reused.
        generation: u64,
    },
    /// By its build ID, of up to 20 bytes.
    BuildId(&'a [u8]),
}

pub(crate) const BUILD_ID_SPACE: usize = 20;
/// Ends a record that has an added ID. Before it come the ID's space, its length and three zeros.
const ADDED_ID_MARK: &[u8; 8] = b"FILE-ID1";

impl<'a> Mmap<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>, kind: RecordKind, misc: u16) -> Option<Self> {
        let mut mmap = Self {
            cpu_mode: CpuMode::from_misc(misc),
            is_data: misc & MISC_BIT_13 != 0,
            pid: body.i32()?,
            tid: body.i32()?,
            addr: body.u64()?,
            len: body.u64()?,
            pgoff: body.u64()?,
            ..Self::default()
        };
        if kind == RecordKind::MMAP2 {
            mmap.identity = Some(if misc & MISC_BIT_14 != 0 {
                let [size, ..] = body.array::<4>()?;
                FileIdentity::BuildId(body.bytes(BUILD_ID_SPACE as u64)?.get(..size.into())?)
            } else {
                FileIdentity::Inode {
                    major: body.u32()?,
                    minor: body.u32()?,
                    inode: body.u64()?,
                    generation: body.u64()?,
                }
            });
            mmap.prot = body.u32()?;
            mmap.flags = body.u32()?;
        }
        mmap.filename = until_nul(body.rest());
        mmap.added_id = parse_added_id(&body.rest()[mmap.filename.len()..]);
        Some(mmap)
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        let mut misc = self.cpu_mode.misc() | misc_if(self.is_data, MISC_BIT_13);
        body.i32(self.pid);
        body.i32(self.tid);
        body.u64(self.addr);
        body.u64(self.len);
        body.u64(self.pgoff);
        if let Some(identity) = self.identity {
            match identity {
                FileIdentity::Inode { major, minor, inode, generation } => {
                    body.u32(major);
                    body.u32(minor);
                    body.u64(inode);
                    body.u64(generation);
                }
                FileIdentity::BuildId(id) => {
                    let id = &id[..id.len().min(BUILD_ID_SPACE)];
                    misc |= MISC_BIT_14;
                    body.bytes(&[id.len() as u8, 0, 0, 0]);
                    body.bytes(id);
                    body.zeros(BUILD_ID_SPACE - id.len());
                }
            }
            body.u32(self.prot);
            body.u32(self.flags);
        }
        body.aligned_text(self.filename, 8);
        if let Some(id) = self.added_id {
            encode_added_id(body, id);
        }
        misc
    }
}

fn parse_added_id(after_name: &[u8]) -> Option<&[u8]> {
    let field = after_name.strip_suffix(ADDED_ID_MARK)?.last_chunk::<{ BUILD_ID_SPACE + 4 }>()?;
    field[..BUILD_ID_SPACE].get(..field[BUILD_ID_SPACE].into())
}

pub(super) fn encode_added_id(body: &mut Encoder<'_>, id: &[u8]) {
    body.padded_build_id(id);
    body.bytes(ADDED_ID_MARK);
}

impl Encoder<'_> {
    /// An ID in its full space, then its length in a word of four bytes.
    pub(crate) fn padded_build_id(&mut self, id: &[u8]) {
        let id = &id[..id.len().min(BUILD_ID_SPACE)];
        self.bytes(id);
        self.zeros(BUILD_ID_SPACE - id.len());
        self.bytes(&[id.len() as u8, 0, 0, 0]);
    }
}
