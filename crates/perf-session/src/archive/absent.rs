//! Stands in for archives in a build without the feature `archive`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::ArchiveContents;
use crate::{Error, Options};

const NOT_BUILT: Error = Error::NotBuilt { feature: "archive" };

pub(super) fn pack(_: &Path, _: Options, _: impl Write) -> Result<ArchiveContents, Error> {
    Err(NOT_BUILT)
}

pub(crate) fn unpack(_: &Path) -> Result<Option<PathBuf>, Error> {
    Err(NOT_BUILT)
}
