//! Fetches files by build ID from debuginfod servers, into the cache that elfutils and gdb share.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use code_image::{BuildId, Image};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::TlsConfig;

use crate::search::open_build;

/// How long an empty file in the cache stands for "no server has it", as in elfutils.
const MISS_LIFETIME: Duration = Duration::from_secs(600);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
/// A server that never stops sending must not fill the disk.
const MAX_FILE_BYTES: u64 = 16 << 30;

/// The debuginfod servers to ask for files that this machine lacks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Debuginfod {
    /// The servers' `http` or `https` addresses, in the order in which they are asked.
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

#[derive(Debug)]
pub(crate) struct Client {
    cache: PathBuf,
    /// `None` once a server has failed. Downloads hold the lock, so only one waits for a dead one.
    servers: Mutex<Vec<Option<Server>>>,
}

#[derive(Debug)]
struct Server {
    url: String,
    /// The address without any password in it.
    name: String,
    agent: Agent,
}

impl Client {
    pub(crate) fn new(options: &Debuginfod) -> Self {
        let servers = options.urls.iter().map(|url| Some(Server::new(url, options.timeout)));
        Self { cache: options.cache.clone(), servers: Mutex::new(servers.collect()) }
    }

    /// The `debuginfo` or `executable` of the build that was installed as `installed`.
    pub(crate) fn fetch(&self, build_id: BuildId, kind: &str, installed: &Path) -> Option<Image> {
        let entry = self.cache.join(build_id.to_string()).join(kind);
        let cached = || open_build(&entry, Some(build_id)).ok();
        cached().or_else(|| {
            let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
            if let Err(error) = fill(&mut servers, &entry, build_id, kind, installed) {
                servers.clear();
                log::warn!(
                    "cannot write the debuginfod cache {:?}: {error}; set DEBUGINFOD_CACHE_PATH \
                     to another folder",
                    self.cache
                );
            }
            cached()
        })
    }
}

/// Writes the cache's `entry`: the first server's file that is the right build, or else a miss.
fn fill(
    servers: &mut [Option<Server>],
    entry: &Path,
    id: BuildId,
    kind: &str,
    installed: &Path,
) -> io::Result<()> {
    if is_recent_miss(entry) || servers.iter().all(Option::is_none) {
        return Ok(());
    }
    let folder = entry.parent().unwrap_or(entry);
    let create = || fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
    let what = format!("the {kind} of {installed:?}");
    for slot in &mut *servers {
        let Some(server) = slot else { continue };
        let mut file = create()?;
        match server.download(&format!("buildid/{id}/{kind}"), &what, file.as_file_mut()) {
            Ok(()) if open_build(file.path(), Some(id)).is_ok() => {
                return Ok(file.persist(entry).map(drop)?);
            }
            Ok(()) => log::warn!("{what} from {} is not build {id}; not using it", server.name),
            Err(ureq::Error::StatusCode(404)) => log::debug!("{} lacks {what}", server.name),
            Err(error) => {
                log::warn!(
                    "cannot download {what} from {}: {error}; not asking that server again. \
                         DEBUGINFOD_URLS lists the servers",
                    server.name
                );
                *slot = None;
            }
        }
    }
    // A server that failed may yet have the file.
    if servers.iter().all(Option::is_some) {
        create()?.persist(entry)?;
    }
    Ok(())
}

fn is_recent_miss(entry: &Path) -> bool {
    let age = |file: fs::Metadata| file.modified().ok()?.elapsed().ok();
    let empty = entry.metadata().ok().filter(|file| file.len() == 0);
    empty.and_then(age).is_some_and(|age| age < MISS_LIFETIME)
}

impl Server {
    fn new(url: &str, timeout: Option<Duration>) -> Self {
        let url = url.trim_end_matches('/').to_owned();
        #[allow(deprecated, reason = "the successor, aws-lc, is a far larger C build")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography).build();
        let mut config = (Agent::config_builder().tls_config(tls))
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout);
        // A proxy's loopback is not ours.
        let is_local = |uri: Uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if url.parse().is_ok_and(is_local) {
            config = config.proxy(None);
        }
        let name = url.rsplit_once('@').map_or(url.as_str(), |(_, host)| host).to_owned();
        Self { url, name, agent: config.build().new_agent() }
    }

    fn download(&self, path: &str, what: &str, file: &mut File) -> Result<(), ureq::Error> {
        let body = self.agent.get(format!("{}/{path}", self.url)).call()?.into_body();
        log::info!("downloading {what} from {}", self.name);
        let total = body.content_length().map(|bytes| format!(" of {}", bytes >> 20));
        let mut reader = body.into_with_config().limit(MAX_FILE_BYTES).reader();
        let (mut mebibytes, mut reported) = (0, Instant::now());
        while io::copy(&mut reader.by_ref().take(1 << 20), file)? == 1 << 20 {
            mebibytes += 1;
            if reported.elapsed() >= PROGRESS_INTERVAL {
                log::info!("  {mebibytes}{} MiB", total.as_deref().unwrap_or_default());
                reported = Instant::now();
            }
        }
        Ok(file.sync_data()?)
    }
}
