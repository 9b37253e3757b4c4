//! Standard input and output as files.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use anyhow::Context;

pub(crate) fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Standard output without the standard library's line buffer, which would split large writes.
pub(crate) fn standard_output() -> anyhow::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned().context("cannot use standard output")?.into())
}
