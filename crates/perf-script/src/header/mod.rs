//! `--header`: what a recording says of itself and its machine, as comment lines.

mod machine;
mod session;

use std::io::{self, Write};
use std::time::SystemTime;

use perf_session::{Recording, printable};
use perfdata_format::{Container, FeatureId};

const RULE: &str = "========";

/// Writes the header as `perf script --header` does. `with_topology` adds the CPUs, caches and
/// memory nodes, which can be long.
pub fn write_header(
    recording: &Recording,
    with_topology: bool,
    mut out: impl Write,
) -> io::Result<()> {
    let data = match &recording.container {
        Container::File(data) | Container::Directory(data) => Some(data.clone()),
        _ => None,
    };
    let captured = local_time(recording.modified.unwrap_or_else(SystemTime::now), "%a %b %e %T %Y");
    let extent = data.clone().unwrap_or_default();
    let mut lines = vec![
        RULE.to_owned(),
        format!("captured on    : {captured}"),
        "header version : 1".to_owned(),
        format!("data offset    : {}", extent.start),
        format!("data size      : {}", extent.end - extent.start),
        format!("feat offset    : {}", extent.end),
    ];
    let present = recording.metadata.feature_ids();
    let features = present.iter().flat_map(|&id| feature_lines(id, recording, with_topology));
    let end = [RULE.to_owned(), String::new()];
    // A pipe's features come after its header, and it cannot be known that one is missing.
    if data.is_some() {
        let missing = (0..=u8::MAX)
            .map(FeatureId)
            .filter(|id| !present.contains(id))
            .filter_map(FeatureId::name);
        lines.extend(features);
        lines.push(missing.fold("missing features: ".to_owned(), |line, name| line + name + " "));
        lines.extend(end);
    } else {
        lines.extend(end.into_iter().chain(features));
    }
    for line in lines {
        let start = if line.is_empty() { "#" } else { "# " };
        out.write_all(&[start.as_bytes(), &printable(line.as_bytes()), b"\n"].concat())?;
    }
    Ok(())
}

pub(crate) fn feature_lines(
    id: FeatureId,
    recording: &Recording,
    with_topology: bool,
) -> Vec<String> {
    let lines = machine::describe(id, &recording.metadata.features, with_topology);
    lines.or_else(|| session::describe(id, recording)).unwrap_or_default()
}

fn local_time(time: SystemTime, format: &str) -> String {
    let local =
        jiff::Timestamp::try_from(time).map(|time| jiff::tz::TimeZone::system().to_datetime(time));
    local.map(|local| local.strftime(format).to_string()).unwrap_or_default()
}
