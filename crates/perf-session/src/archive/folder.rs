//! A temporary folder, such as the one that an archive is unpacked into.

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::{env, io};

use tempfile::TempDir;

const PREFIX: &str = "perf-cli-unpacked-";

/// Removed on drop. It is locked while in use, so that a later run can tell one that a killed run left.
#[derive(Debug)]
pub struct TemporaryFolder {
    directory: TempDir,
    _lock: File,
}

impl TemporaryFolder {
    /// Makes one in `$TMPDIR`, and removes those that were abandoned there.
    pub fn new() -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let lock = File::open(&directory)?;
        lock.lock()?;
        let owner = lock.metadata()?.uid();
        for entry in fs::read_dir(env::temp_dir()).into_iter().flatten().flatten() {
            if entry.file_name().as_bytes().starts_with(PREFIX.as_bytes()) {
                _ = remove_if_abandoned(&entry.path(), owner);
            }
        }
        Ok(Self { directory, _lock: lock })
    }

    pub(super) fn free_space(&self) -> io::Result<u64> {
        let status = nix::sys::statvfs::statvfs(self.directory.path())?;
        Ok(u64::saturating_mul(status.blocks_available() as _, status.fragment_size() as _))
    }
}

impl AsRef<Path> for TemporaryFolder {
    fn as_ref(&self) -> &Path {
        self.directory.path()
    }
}

fn remove_if_abandoned(path: &Path, owner: u32) -> io::Result<()> {
    let status = path.symlink_metadata()?;
    // An empty one may be so new that it is not locked yet.
    if status.is_dir() && status.uid() == owner && path.read_dir()?.next().is_some() {
        File::open(path)?.try_lock()?;
        fs::remove_dir_all(path)?;
    }
    Ok(())
}
