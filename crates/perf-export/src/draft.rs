//! A file that has no name until it is complete, so that a killed command leaves nothing behind.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags, OFlag};
use nix::sys::stat::Mode;

/// Who may read a new file.
#[derive(Clone, Copy, Debug)]
pub enum ReadableBy {
    /// For what holds stack memory or kernel addresses.
    Owner = 0o600,
    /// Whoever the umask allows.
    Anyone = 0o666,
}

impl ReadableBy {
    /// Makes a folder, and those above it, unless they are there.
    pub fn create_folder(self, path: &Path) -> io::Result<()> {
        let mode = match self {
            Self::Owner => 0o700,
            Self::Anyone => 0o777,
        };
        DirBuilder::new().recursive(true).mode(mode).create(path)
    }
}

/// A file that is being written.
#[derive(Debug)]
pub struct Draft {
    file: File,
    target: PathBuf,
    folder: PathBuf,
    readable_by: ReadableBy,
}

/// A path by which this process reaches a file that it has open, even one with no name.
pub fn path_of_open(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl Draft {
    /// `target` is absolute.
    pub fn new(target: PathBuf, readable_by: ReadableBy) -> io::Result<Self> {
        let folder = target.parent().unwrap_or(&target).to_owned();
        let flags = OFlag::O_TMPFILE | OFlag::O_RDWR | OFlag::O_CLOEXEC;
        let file =
            match nix::fcntl::open(&folder, flags, Mode::from_bits_truncate(readable_by as u32)) {
                Ok(file) => file.into(),
                // Some file systems, such as NFS, can only remove a file's name once it is open.
                Err(_) => tempfile::tempfile_in(&folder)?,
            };
        Ok(Self { file, target, folder, readable_by })
    }

    /// What to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Puts it in the target's place. A link cannot replace a file, so that takes a passing name.
    pub fn publish(mut self) -> io::Result<()> {
        if self.link(&self.target).is_ok() {
            return Ok(());
        }
        let mut names = tempfile::Builder::new();
        names.prefix(".perf-cli-").permissions(Permissions::from_mode(self.readable_by as u32));
        let named = match names.make_in(&self.folder, |path| self.link(path)) {
            Ok(link) => link.into_temp_path(),
            // A file whose name was removed cannot be given another.
            Err(_) => {
                let mut copy = names.tempfile_in(&self.folder)?;
                self.file.rewind()?;
                io::copy(&mut self.file, copy.as_file_mut())?;
                copy.into_temp_path()
            }
        };
        Ok(named.persist(&self.target)?)
    }

    fn link(&self, path: &Path) -> io::Result<()> {
        let source = path_of_open(&self.file);
        Ok(nix::unistd::linkat(AT_FDCWD, &source, AT_FDCWD, path, AtFlags::AT_SYMLINK_FOLLOW)?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn a_draft_that_cannot_be_linked_is_copied_into_place() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("out");
        fs::write(&target, "old").unwrap();
        let mut draft = Draft::new(target.clone(), ReadableBy::Owner).unwrap();
        draft.file = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
        draft.file().write_all(b"new").unwrap();
        assert!(draft.link(&folder.path().join("link")).is_err());
        draft.publish().unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"new");
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
