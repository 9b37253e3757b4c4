//! Asks each server in turn, and keeps what it gets in the cache.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use code_image::{BuildId, Image};
use tempfile::NamedTempFile;

use super::server::Server;
use super::{Debuginfod, trust};
use crate::search::open_build;

/// How long an empty file in the cache stands for "no server has it", as in elfutils.
const MISS_LIFETIME: Duration = Duration::from_secs(600);
/// Ends the name of a download whose signature should have been checked. Other clients trust what
/// they find in the cache, so it must not have the name that they look for.
const UNCHECKED: &str = "unchecked";

#[derive(Debug)]
pub(crate) struct Client {
    cache: PathBuf,
    /// `None` once a server has failed. Downloads hold the lock, so only one waits for a dead one.
    servers: Mutex<Vec<Option<Server>>>,
}

impl Client {
    pub(crate) fn new(options: &Debuginfod) -> Self {
        let servers = Server::list(&options.urls, options.timeout).into_iter().map(Some);
        Self { cache: options.cache.clone(), servers: Mutex::new(servers.collect()) }
    }

    /// The `debuginfo` or `executable` of the build that was installed as `installed`.
    pub(crate) fn fetch(&self, build_id: BuildId, kind: &str, installed: &Path) -> Option<Image> {
        let entry = self.cache.join(build_id.to_string()).join(kind);
        let names = [entry.clone(), entry.with_extension(UNCHECKED)];
        let cached = || names.iter().find_map(|name| open_build(name, Some(build_id)).ok());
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
                let extension = if server.wants_signatures { UNCHECKED } else { "" };
                return Ok(file.persist(entry.with_extension(extension)).map(drop)?);
            }
            Ok(()) => log::warn!("{what} from {} is not build {id}; not using it", server.name),
            Err(ureq::Error::StatusCode(404)) => log::debug!("{} lacks {what}", server.name),
            Err(error) => {
                let advice = if trust::is_unknown_issuer(&error) {
                    "To trust it, name its authority's certificate in SSL_CERT_FILE"
                } else {
                    "DEBUGINFOD_URLS lists the servers"
                };
                log::warn!(
                    "cannot download {what} from {}: {error}; not asking that server again. {advice}",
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
