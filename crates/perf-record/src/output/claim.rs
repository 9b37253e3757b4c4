//! Keeps two recorders from writing under one name, where each would rename the other's file away.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

/// A lock on one byte of the folder, which the file's name chooses. It leaves nothing behind, holds
/// while the file is renamed or not yet there, and ends with its process.
#[derive(Debug)]
pub(crate) struct Claim {
    _folder: Option<File>,
}

impl Claim {
    /// Claims the names that a recording at `path` writes or replaces. It fails with `ResourceBusy`
    /// if another recorder has one. A folder that cannot be locked is taken to be ours.
    pub(super) fn on(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let Some(folder) = path.parent().and_then(|folder| File::open(folder).ok()) else {
            return Ok(Self { _folder: None });
        };
        for name in [&path, &path.with_added_extension("old")] {
            let name = name.file_name().unwrap_or_default().as_encoded_bytes();
            // A folder takes only shared locks, so ours is set first and then others are looked for.
            let mut rival = byte_for(name, libc::F_WRLCK);
            let looked = fcntl(&folder, FcntlArg::F_OFD_SETLK(&byte_for(name, libc::F_RDLCK)))
                .and_then(|_| fcntl(&folder, FcntlArg::F_OFD_GETLK(&mut rival)));
            if looked.is_ok() && i32::from(rival.l_type) != libc::F_UNLCK && rival.l_len == 1 {
                return Err(io::ErrorKind::ResourceBusy.into());
            }
        }
        Ok(Self { _folder: Some(folder) })
    }
}

fn byte_for(name: &[u8], kind: i32) -> libc::flock {
    libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: (crc32fast::hash(name) >> 1) as _,
        l_len: 1,
        l_pid: 0,
    }
}
