//! A recording with the files that name its samples, as one zstd-compressed tar file.
//!
//! The first member is `MARKER`, which holds the format's version. `RECORDING` follows, as a
//! file or a `--threads` folder, and then the members of a [`symbolizer::Bundle`].

#[cfg(not(feature = "archive"))]
mod absent;
#[cfg(feature = "archive")]
mod folder;
#[cfg(feature = "archive")]
mod pack;
#[cfg(feature = "archive")]
mod unpack;

use std::io::Write;
use std::path::Path;

#[cfg(not(feature = "archive"))]
use self::absent::pack;
#[cfg(not(feature = "archive"))]
pub(crate) use self::absent::unpack;
#[cfg(feature = "archive")]
pub use self::folder::TemporaryFolder;
#[cfg(feature = "archive")]
use self::pack::pack;
#[cfg(feature = "archive")]
pub(crate) use self::unpack::unpack;
use crate::{Error, Health, Options};

#[cfg(feature = "archive")]
const MARKER: &str = "perf-cli-archive";
#[cfg(feature = "archive")]
const VERSION: &[u8] = b"1\n";
pub(crate) const RECORDING: &str = "perf.data";
const ZSTD_MAGIC: [u8; 4] = 0xfd2f_b528_u32.to_le_bytes();

/// What [`write_archive`] packed, and what it could not.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ArchiveContents {
    /// How many binaries, debug files and symbol lists are in it.
    pub files: usize,
    /// The code that has no names, here or in the archive: each one's name, and why.
    pub unnamed: Vec<(Vec<u8>, String)>,
    /// How good the recording's data is, as closely as [`Options::scrutiny`] asked.
    pub health: Health,
}

/// Writes the recording at `path` with every file that names or unwinds its samples.
/// [`Session::open`](crate::Session::open) reads the result, on any machine. Both need the cargo
/// feature `archive`.
pub fn write_archive(
    path: impl AsRef<Path>,
    options: Options,
    out: impl Write,
) -> Result<ArchiveContents, Error> {
    pack(path.as_ref(), options, out)
}

/// Whether a file that begins like this may be an archive.
pub(crate) fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(&ZSTD_MAGIC)
}
