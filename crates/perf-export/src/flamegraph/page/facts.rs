//! What a recording's header says of its command and its machine.

use perf_session::Profile;
use serde_json::{Value, json};

use crate::flamegraph::label::{shortened, text_of};

const LONGEST: usize = 2000;

/// Pairs of a name and a value.
pub(super) fn of(profile: &Profile) -> Value {
    let recording = &profile.recording;
    let header = &recording.metadata.features;
    let start = profile.span.and_then(|(first, _)| recording.time_of_day(first));
    let start = start.and_then(|start| jiff::Timestamp::try_from(start).ok());
    let seconds = profile.span.map(|(first, last)| (last - first) as f64 / 1e9);
    let labels = recording.stored.iter().flat_map(|stored| &stored.labels);
    let labels = Vec::from_iter(labels.map(|(key, value)| format!("{key}={value}")));
    let facts = [
        ("Command", header.command_line.as_ref().map(|words| words.join(" "))),
        ("Labels", Some(labels.join(", "))),
        ("Started", start.map(|start| start.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())),
        ("Length", seconds.map(|seconds| format!("{seconds:.3} s"))),
        ("Host", header.hostname.clone()),
        ("Kernel", header.os_release.clone()),
        ("Architecture", header.arch.clone()),
        ("Processor", header.cpu_description.clone()),
        ("CPUs", header.cpu_count.as_ref().map(|count| count.online.to_string())),
    ];
    let known = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let known = known.filter(|(_, value)| !value.is_empty());
    known
        .map(|(name, value)| json!([name, shortened(&text_of(value.as_bytes()), LONGEST)]))
        .collect()
}
