//! A recording with the files that name its samples, as one zstd-compressed tar file.
//!
//! The first member is `MARKER`, which holds the format's version. `RECORDING` follows, as a
//! file or a `--threads` folder, and then the members of a [`symbolizer::Bundle`].

mod folder;
mod pack;
mod unpack;

pub use pack::{ArchiveContents, write_archive};
pub(crate) use unpack::{is_compressed, unpack};

const MARKER: &str = "perf-cli-archive";
const VERSION: &[u8] = b"1\n";
pub(crate) const RECORDING: &str = "perf.data";
