//! `perf-cli export --format otlp`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use perf_export::FleetProfile;

use super::destination;
use crate::global_flags::GlobalFlags;
use crate::source::SourceFlags;

pub(super) fn write(
    source: SourceFlags,
    output: &Path,
    labels: Vec<(String, String)>,
    global: &GlobalFlags,
) -> anyhow::Result<ExitCode> {
    destination::check_takes_binary(output)?;
    ensure!(
        !source.wall.is_wanted(),
        "otlp has a profile for each event as it is, so leave out --wall, --wakers and --hide-idle"
    );
    let (labels, no_inline) = (BTreeMap::from_iter(labels), source.reading.no_inline);
    let is_compressed = destination::is_compressed(output);
    source.write(output, global, |session, out| {
        let (profile, summary) = FleetProfile::collect(session, &labels, no_inline)?;
        profile.write_otlp(is_compressed, out).map_err(perf_session::Error::Output)?;
        Ok(summary)
    })
}
