//! One debuginfod server, and how a list of them is written.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::http::Uri;

use super::trust;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
/// A server that never stops sending must not fill the disk.
const MAX_FILE_BYTES: u64 = 16 << 30;

#[derive(Debug)]
pub(super) struct Server {
    /// The address without any password in it.
    pub(super) name: String,
    /// Whether the list asks for its files' IMA signatures to be checked, which we cannot do.
    pub(super) wants_signatures: bool,
    url: String,
    timeout: Option<Duration>,
    /// Made on first use, as most runs download nothing and need no certificates.
    agent: OnceCell<Agent>,
}

impl Server {
    /// The servers among the words of `DEBUGINFOD_URLS`.
    pub(super) fn list(words: &[String], timeout: Option<Duration>) -> Vec<Self> {
        let mut servers = Vec::new();
        let mut wants_signatures = false;
        for word in words {
            if let Some(policy) = word.strip_prefix("ima:") {
                wants_signatures = policy != "ignore";
            } else if let Some(server) = Self::at(word, timeout) {
                servers.push(Self { wants_signatures, ..server });
            } else {
                log::warn!(
                    "passing over {:?} in DEBUGINFOD_URLS; a server begins with https://, http:// \
                     or file://",
                    without_password(word)
                );
            }
        }
        servers
    }

    pub(super) fn at(address: &str, timeout: Option<Duration>) -> Option<Self> {
        let url = url_of(address)?;
        let name = without_password(&url).to_owned();
        Some(Self { name, wants_signatures: false, url, timeout, agent: OnceCell::new() })
    }

    /// Writes what it has at `path` to `file`. What it lacks has the status 404.
    pub(super) fn download(
        &self,
        path: &str,
        what: &str,
        file: &mut File,
    ) -> Result<(), ureq::Error> {
        let (mut reader, length) = self.open(path)?;
        let caveat = if self.wants_signatures { ", without checking its signature" } else { "" };
        log::info!("downloading {what} from {}{caveat}", self.name);
        let total = length.map(|bytes| format!(" of {}", bytes >> 20)).unwrap_or_default();
        let (mut mebibytes, mut reported) = (0, Instant::now());
        while io::copy(&mut reader.by_ref().take(1 << 20), file)? == 1 << 20 {
            mebibytes += 1;
            if reported.elapsed() >= PROGRESS_INTERVAL {
                log::info!("  {mebibytes}{total} MiB");
                reported = Instant::now();
            }
        }
        Ok(file.sync_data()?)
    }

    /// The contents at `path`, and their length if that is known.
    pub(super) fn open(&self, path: &str) -> Result<(Box<dyn Read>, Option<u64>), ureq::Error> {
        let url = format!("{}/{path}", self.url);
        if let Some(path) = url.strip_prefix("file://").map(Path::new) {
            if !path.exists() {
                return Err(ureq::Error::StatusCode(404));
            }
            let file = code_image::open_regular_file(path).map_err(io::Error::other)?;
            return Ok((Box::new(file), None));
        }
        let body = self.agent.get_or_init(|| self.new_agent()).get(url).call()?.into_body();
        let length = body.content_length();
        Ok((Box::new(body.into_with_config().limit(MAX_FILE_BYTES).reader()), length))
    }

    fn new_agent(&self) -> Agent {
        let mut config = (Agent::config_builder().tls_config(trust::tls_config()))
            .timeout_resolve(self.timeout)
            .timeout_connect(self.timeout)
            .timeout_recv_response(self.timeout)
            .timeout_per_read(self.timeout);
        // A proxy's loopback is not ours.
        let is_local = |uri: Uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if self.url.parse().is_ok_and(is_local) {
            config = config.proxy(None);
        }
        config.build().new_agent()
    }
}

/// As for other clients, `HOST:PORT` stands for `http://HOST:PORT`.
fn url_of(word: &str) -> Option<String> {
    let Some((scheme, rest)) = word.split_once("://") else {
        let url = format!("http://{}", word.trim_end_matches('/'));
        return url.parse::<Uri>().ok()?.port().is_some().then_some(url);
    };
    let scheme = scheme.to_ascii_lowercase();
    let is_known = matches!(scheme.as_str(), "http" | "https" | "file");
    is_known.then(|| format!("{scheme}://{}", rest.trim_end_matches('/')))
}

fn without_password(url: &str) -> &str {
    url.rsplit_once('@').map_or(url, |(_, host)| host)
}
