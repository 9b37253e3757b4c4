//! Fetches files by build ID from debuginfod servers, into the cache that elfutils and gdb share.

#[cfg(not(feature = "debuginfod"))]
mod absent;
#[cfg(feature = "debuginfod")]
mod client;
#[cfg(feature = "debuginfod")]
mod file_server;
#[cfg(feature = "debuginfod")]
mod server;
#[cfg(feature = "debuginfod")]
mod trust;

use std::path::PathBuf;
use std::time::Duration;

#[cfg(not(feature = "debuginfod"))]
pub(crate) use self::absent::Client;
#[cfg(feature = "debuginfod")]
pub(crate) use self::client::Client;
#[cfg(feature = "debuginfod")]
pub use self::file_server::FileServer;

/// The debuginfod servers to ask for files that this machine lacks.
///
/// Without the cargo feature `debuginfod`, nothing is fetched, and a warning says so.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Debuginfod {
    /// The words of `DEBUGINFOD_URLS`: `http`, `https` or `file` addresses in the order in which
    /// they are asked, and tags such as `ima:enforcing` that apply to those after them.
    pub urls: Vec<String>,
    /// Where downloads are kept, as `BUILD_ID/debuginfo` and `BUILD_ID/executable`.
    pub cache: PathBuf,
    /// How long a server may be silent; 90 seconds by default.
    pub timeout: Option<Duration>,
}

impl Debuginfod {
    /// These servers and this cache, with the default time-out.
    pub fn new(urls: Vec<String>, cache: PathBuf) -> Self {
        Self { urls, cache, timeout: Some(Duration::from_secs(90)) }
    }
}
