//! Names the file of a descriptor, as `/proc/PID/fd` does.

use perfdata_format::ByteOrder;

use crate::syscall::details::{Piece, integer};

// From <linux/magic.h>.
const SOCKETS: u64 = 0x534f_434b;
const PIPES: u64 = 0x5049_5045;
const ANONYMOUS: u64 = 0x0904_1934;
const PROCESSES: u64 = 0x5049_4446;
const NAMESPACES: u64 = 0x6e73_6673;

/// `pieces` are the file's facts, the names on its path from the last to the first, and an empty one
/// if those reach the root.
pub(super) fn name(pieces: &[Piece<'_>], order: ByteOrder) -> Option<Vec<u8>> {
    let pieces: Vec<_> = pieces.iter().map(|piece| piece.bytes).collect::<Option<_>>()?;
    let (facts, steps) = pieces.split_first()?;
    let inode = integer(facts, 0, 8, order)?;
    Some(match integer(facts, 8, 4, order)? {
        SOCKETS => format!("socket:[{inode}]").into(),
        PIPES => format!("pipe:[{inode}]").into(),
        NAMESPACES => format!("ns:[{inode}]").into(),
        PROCESSES => "anon_inode:[pidfd]".into(),
        ANONYMOUS => [b"anon_inode:", *steps.first()?].concat(),
        _ => path(steps, integer(facts, 12, 4, order)? != 0),
    })
}

fn path(steps: &[&[u8]], is_deleted: bool) -> Vec<u8> {
    let (mut path, names) = match steps {
        [[]] => (b"/".to_vec(), &[][..]),
        [names @ .., []] => (Vec::new(), names),
        names => (b"...".to_vec(), names),
    };
    for name in names.iter().rev() {
        path.push(b'/');
        path.extend_from_slice(name);
    }
    if is_deleted {
        path.extend_from_slice(b" (deleted)");
    }
    path
}
