//! Writes a command's output: never over one of its inputs, and over an older file only once the
//! new one is complete.

mod inputs;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;
use perf_export::Draft;
pub(crate) use perf_export::{ReadableBy, path_of_open};

pub(crate) use self::inputs::protect;
use crate::standard_streams::standard_output;

/// Lets `write` fill the file at `path`, or standard output if that is `-`. `inputs` are the files
/// and folder recordings that the command reads.
pub(crate) fn write_file<T>(
    path: &Path,
    readable_by: ReadableBy,
    inputs: &[PathBuf],
    write: impl FnOnce(&File) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let failure = || format!("cannot write {}", path.display());
    protect(inputs, path)?;
    if path == "-" {
        return write(&standard_output()?);
    }
    // A device or named pipe must stay what it is.
    if path.metadata().is_ok_and(|status| !status.is_file()) {
        return write(&File::create(path).with_context(failure)?);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let draft = Draft::new(target, readable_by).with_context(failure)?;
    let value = write(draft.file())?;
    draft.publish().with_context(failure)?;
    Ok(value)
}
