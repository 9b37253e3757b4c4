//! Writes a file so that the old one is replaced only by a complete new one.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

use crate::input::standard_output;

/// Who may read a new file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Readers {
    /// For what holds stack memory or kernel addresses.
    Owner = 0o600,
    /// Whoever the umask allows.
    Anyone = 0o666,
}

/// Lets `write` fill the file at `path`, or standard output if that is `-`.
pub(crate) fn write_file<T>(
    path: &Path,
    readers: Readers,
    write: impl FnOnce(&File) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let failure = || format!("cannot write {}", path.display());
    if path == "-" {
        return write(&standard_output()?);
    }
    // A device or named pipe must stay what it is.
    if path.metadata().is_ok_and(|status| !status.is_file()) {
        return write(&File::create(path).with_context(failure)?);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let draft = tempfile::Builder::new()
        .prefix(".perf-cli-")
        .permissions(Permissions::from_mode(readers as u32))
        .tempfile_in(target.parent().unwrap_or(&target))
        .with_context(failure)?;
    let value = write(draft.as_file())?;
    draft.persist(&target).map_err(|error| error.error).with_context(failure)?;
    Ok(value)
}
