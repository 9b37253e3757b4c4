//! Where a recording goes.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::claim::Claim;
use super::stream;
use crate::Error;

/// Where to write a recording.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// A file that only its owner can read. One that is there already gets `.old` added to its
    /// name. A FIFO or a device gets the pipe format.
    File(PathBuf),
    /// Standard output, in the pipe format.
    StandardOutput,
}

impl Destination {
    /// perf's choice: standard output if that is a pipe, and otherwise `perf.data`.
    pub fn by_default() -> Self {
        let metadata = standard_output().and_then(|file| file.metadata());
        let is_pipe = metadata.is_ok_and(|metadata| metadata.file_type().is_fifo());
        if is_pipe { Self::StandardOutput } else { Self::File("perf.data".into()) }
    }

    /// Keeps other recorders off the name for as long as the result lives.
    pub(crate) fn claim(&self) -> Result<Option<Claim>, Error> {
        let Self::File(path) = self else { return Ok(None) };
        // Any number may write to /dev/null.
        if fs::metadata(path).is_ok_and(|found| found.file_type().is_char_device()) {
            return Ok(None);
        }
        Claim::on(path).map(Some).map_err(|cause| match cause.kind() {
            io::ErrorKind::ResourceBusy => {
                Error::DestinationInUse { destination: self.to_string() }
            }
            _ => self.failure(cause),
        })
    }

    /// A new file stays under a temporary name until it is installed.
    pub(super) fn open(&self, stop: Option<&OwnedFd>) -> io::Result<(File, Option<NewFile>)> {
        let (file, new_file) = match self {
            Self::StandardOutput => (standard_output()?, None),
            Self::File(path) => match fs::metadata(path) {
                Ok(found) if found.file_type().is_fifo() => (stream::open_fifo(path, stop)?, None),
                // An empty file was made for us by someone who may hold it open.
                Ok(found) if !found.is_file() || found.len() == 0 => {
                    let file = File::options().write(true).open(path)?;
                    if found.is_file()
                        && let Err(error) = file.set_permissions(fs::Permissions::from_mode(0o600))
                    {
                        log::warn!("others may be able to read {}: {error}", path.display());
                    }
                    (file, None)
                }
                // What a link points to is replaced, and not the link, which may be /dev/stdout.
                Ok(_) => NewFile::beside(fs::canonicalize(path)?)?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    NewFile::beside(path.clone())?
                }
                Err(error) => return Err(error),
            },
        };
        if file.is_terminal() {
            return Err(io::Error::other("it is a terminal, and a recording is binary"));
        }
        Ok((file, new_file))
    }

    pub(crate) fn failure(&self, source: io::Error) -> Error {
        match (source.kind(), self) {
            (io::ErrorKind::BrokenPipe, Self::StandardOutput) => {
                Error::ReaderGone { destination: "standard output".into() }
            }
            (io::ErrorKind::BrokenPipe, _) => Error::ReaderGone { destination: self.to_string() },
            _ => Error::Write { destination: self.to_string(), source },
        }
    }

    /// The error for a write that fails once the recording is in place.
    pub(crate) fn failure_midway(&self, cause: io::Error) -> Error {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                Error::DiskFull { destination: self.to_string(), cause }
            }
            _ => self.failure(cause),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::StandardOutput => f.write_str("-"),
        }
    }
}

/// Without the line buffering of `io::Stdout`.
fn standard_output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// A recording that has not displaced the last one yet, so that a false start costs nothing.
#[derive(Debug)]
pub(crate) struct NewFile {
    temporary: TempPath,
    path: PathBuf,
}

impl NewFile {
    fn beside(path: PathBuf) -> io::Result<(File, Option<Self>)> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        // The library's own message would name the temporary file.
        let created = tempfile::Builder::new().prefix(".perf.data").tempfile_in(folder);
        let plain = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
            kind => kind.into(),
        };
        let (file, temporary) = created.map_err(plain)?.into_parts();
        Ok((file, Some(Self { temporary, path })))
    }

    pub(crate) fn install(self) -> io::Result<()> {
        match fs::rename(&self.path, self.path.with_added_extension("old")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(self.temporary.persist(&self.path)?),
        }
    }
}
