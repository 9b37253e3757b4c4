//! The builds that a recording needs, and the debuginfod servers that may have them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::Context;
use code_image::BuildId;
use symbolizer::Debuginfod;

use crate::input::InputFlags;
use crate::messages::HealthNotes;

/// Those that `buildid-list --with-hits` shows with an ID, each with its recorded name.
pub(crate) fn sampled(input: &InputFlags) -> anyhow::Result<Vec<(BuildId, PathBuf)>> {
    let files = input.with_session(
        perf_session::Options::default(),
        HealthNotes::OnlyLosses,
        |session| Ok(perf_report::list_build_ids(session, true)?),
    )?;
    let build =
        |(name, id): (Vec<u8>, Option<BuildId>)| Some((id?, OsString::from_vec(name).into()));
    Ok(files.into_iter().filter_map(build).collect())
}

/// The servers of `--debuginfod`, which without a value stands for those of the environment.
pub(crate) fn servers(urls: Option<&str>) -> anyhow::Result<Debuginfod> {
    let servers = urls.map_or_else(Debuginfod::from_environment, Debuginfod::from_urls)?;
    servers.context("name a server with --debuginfod=URL, or in DEBUGINFOD_URLS")
}
