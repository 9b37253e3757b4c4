//! The environment variables that every debuginfod client reads.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use symbolizer::Debuginfod;

pub(crate) fn from_environment() -> anyhow::Result<Option<Debuginfod>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let urls = variable("DEBUGINFOD_URLS").unwrap_or_default();
    let urls: Vec<_> = urls.to_string_lossy().split_whitespace().map(str::to_owned).collect();
    if urls.is_empty() {
        return Ok(None);
    }
    let caches = (variable("XDG_CACHE_HOME").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = (variable("DEBUGINFOD_CACHE_PATH").map(PathBuf::from))
        .or_else(|| Some(caches?.join("debuginfod_client")))
        .context("there is no home folder for debuginfod's cache; set DEBUGINFOD_CACHE_PATH")?;
    let mut debuginfod = Debuginfod::new(urls, cache);
    if let Some(text) = variable("DEBUGINFOD_TIMEOUT") {
        let seconds: i32 = (text.to_string_lossy().trim().parse().ok())
            .with_context(|| format!("DEBUGINFOD_TIMEOUT is {text:?}; set it to whole seconds"))?;
        debuginfod.timeout = (seconds > 0).then(|| Duration::from_secs(seconds as u64));
    }
    Ok(Some(debuginfod))
}
