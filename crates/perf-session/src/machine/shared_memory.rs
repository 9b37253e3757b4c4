//! Recognises the same memory in several processes, wherever each has mapped it.

use perfdata_format::{FileIdentity, Mmap};

use super::Dso;

const MAP_SHARED: u32 = 1;
/// Stands in for the device of a file whose inode was not recorded.
const NO_DEVICE: u64 = u64::MAX;

#[derive(Debug)]
pub(crate) struct SharedMemory {
    /// A device and an inode. Shared memory without a file has those too, but not a name of its own.
    pub(crate) object: (u64, u64),
    /// The address that its first byte has, or would have if that were mapped.
    pub(crate) base: u64,
}

impl SharedMemory {
    pub(super) fn of(mmap: &Mmap<'_>, dso: &Dso) -> Option<Self> {
        if mmap.flags & MAP_SHARED == 0 {
            return None;
        }
        let object = match mmap.identity {
            Some(FileIdentity::Inode { major, minor, inode, .. }) if (minor, inode) != (0, 0) => {
                (u64::from(major) << 32 | u64::from(minor), inode)
            }
            _ if dso.is_file() => (NO_DEVICE, dso.id().into()),
            _ => return None,
        };
        Some(Self { object, base: mmap.addr.wrapping_sub(mmap.pgoff) })
    }
}
