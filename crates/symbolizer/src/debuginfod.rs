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
pub(crate) mod trust;

use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use code_image::{BuildId, Image};

#[cfg(not(feature = "debuginfod"))]
pub(crate) use self::absent::Client;
#[cfg(feature = "debuginfod")]
pub(crate) use self::client::Client;
#[cfg(feature = "debuginfod")]
pub use self::file_server::FileServer;
use crate::{BuildIdCache, CacheKind};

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

    /// From the environment variables that every client reads. `None` if they name no server.
    #[doc(hidden)]
    pub fn from_environment() -> io::Result<Option<Self>> {
        Self::from_urls(&env::var_os("DEBUGINFOD_URLS").unwrap_or_default().to_string_lossy())
    }

    /// The same, with `urls` in the place of `DEBUGINFOD_URLS`.
    #[doc(hidden)]
    pub fn from_urls(urls: &str) -> io::Result<Option<Self>> {
        const NO_HOME: &str =
            "there is no home folder for debuginfod's cache; set DEBUGINFOD_CACHE_PATH";
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let urls: Vec<_> = urls.split_whitespace().map(str::to_owned).collect();
        if urls.is_empty() {
            return Ok(None);
        }
        let caches = (variable("XDG_CACHE_HOME").map(PathBuf::from))
            .or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = (variable("DEBUGINFOD_CACHE_PATH").map(PathBuf::from))
            .or_else(|| Some(caches?.join("debuginfod_client")))
            .ok_or_else(|| io::Error::other(NO_HOME))?;
        let mut debuginfod = Self::new(urls, cache);
        if let Some(text) = variable("DEBUGINFOD_TIMEOUT") {
            let seconds: i32 = text.to_string_lossy().trim().parse().map_err(|_| {
                io::Error::other(format!("DEBUGINFOD_TIMEOUT is {text:?}; set it to whole seconds"))
            })?;
            debuginfod.timeout = (seconds > 0).then(|| Duration::from_secs(seconds as u64));
        }
        Ok(Some(debuginfod))
    }

    /// Stores in `cache` the programs, or the debug files, of those `builds` that a server has.
    #[doc(hidden)]
    pub fn fill(
        &self,
        cache: &BuildIdCache,
        kind: CacheKind,
        builds: &[(BuildId, PathBuf)],
    ) -> io::Result<()> {
        let client = Client::new(self);
        let wanted = if kind == CacheKind::Debug { "debuginfo" } else { "executable" };
        for (id, name) in builds {
            if let Some(file) = client.fetch(*id, wanted, name).as_ref().and_then(Image::path) {
                cache.store_file(name, *id, kind, file)?;
            }
        }
        Ok(())
    }
}
