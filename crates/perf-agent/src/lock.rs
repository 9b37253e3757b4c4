//! Keeps a second agent out of a folder.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Error;

/// Engines pass over a name that begins with an underscore.
const LOCK_FILE: &str = "_agent.lock";

/// The kernel releases it however the agent ends.
pub(crate) struct FolderLock {
    file: File,
    path: PathBuf,
}

impl FolderLock {
    pub(crate) fn take(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(LOCK_FILE);
        let failed = |source| Error::File { path: path.clone(), source };
        let mut open = File::options();
        let mut file = open
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&path)
            .map_err(failed)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(source)) => return Err(failed(source)),
            Err(TryLockError::WouldBlock) => {
                let process =
                    fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
                return Err(Error::FolderTaken { folder: folder.to_owned(), process });
            }
        }
        // The number is only for that message, so a full disk need not stop us here.
        file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).ok();
        Ok(Self { file, path })
    }

    /// Whether somebody has removed or replaced its file, so that it keeps nobody out.
    pub(crate) fn is_lost(&self) -> bool {
        let identity = |status: fs::Metadata| (status.dev(), status.ino());
        self.path.metadata().map(identity).ok() != self.file.metadata().map(identity).ok()
    }
}
