//! The Firefox Profiler's processed format, with a track for each thread.
//!
//! The format keeps each thread's samples as columns. They are written a track and a column at a
//! time, so memory holds only one track's distinct stacks.

mod json;
mod names;
mod samples;
mod stacks;
mod tracks;

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use perf_session::{Entry, Event, Profile, Weight, printable_text};
use perfdata_format::AttrFlags;
use serde_json::{Value, json};

use self::json::Object;
use self::names::Names;
use self::samples::{MOST_WEIGHT, TrackSamples};
use self::stacks::TrackStacks;
use self::tracks::{Track, Tracks};
use crate::frame_kind::FrameKind;
use crate::weight_field;

/// The Profiler upgrades a file of this version to its own as it loads it.
const FORMAT_VERSION: u32 = 55;

pub(crate) fn write(profile: &Profile, event: usize, out: &mut impl Write) -> io::Result<()> {
    let event = &profile.recording.events[event];
    if event.weight_field().is_some() && profile.totals[event.index].period > MOST_WEIGHT {
        let problem = format!("the weights add up to over {MOST_WEIGHT}, too much for this format");
        return Err(io::Error::other(problem));
    }
    let tracks = Tracks::new(profile, event, interval(profile, event))?;
    let names = Names::new(profile, event);

    let mut file = Object::open(out)?;
    file.value("meta", &meta(&tracks, &names))?;
    let out = file.key("threads")?;
    out.write_all(b"[")?;
    for (position, track) in tracks.in_order().into_iter().enumerate() {
        out.write_all(if position == 0 { b"" } else { b"," })?;
        write_track(&tracks, track, &names, out)?;
    }
    out.write_all(b"]")?;
    file.values(&json!({ "libs": [], "pages": [], "profilerOverhead": [], "counters": [] }))?;
    file.close()
}

fn write_track(
    tracks: &Tracks<'_>,
    track: &Track,
    names: &Names,
    out: &mut impl Write,
) -> io::Result<()> {
    let process = &tracks.processes[track.process];
    let mut thread = Object::open(out)?;
    thread.values(&json!({
        "name": if track.is_main { &process.name } else { &track.task.name },
        "isMainThread": track.is_main,
        "tid": track.task.number,
        "registerTime": milliseconds(track.task.start),
        "unregisterTime": null,
        "pid": process.number,
        "processName": process.name,
        "processType": "default",
        "processStartupTime": milliseconds(process.start),
        "processShutdownTime": null,
        "pausedRanges": [],
        "showMarkersInTimeline": false,
        "nativeSymbols": { "length": 0, "address": [], "functionSize": [], "libIndex": [], "name": [] },
        "resourceTable": { "length": 0, "lib": [], "name": [], "host": [], "type": [] },
    }))?;
    let mut stacks = TrackStacks::new(tracks.profile, &track.entries, names);
    let samples = TrackSamples::new(tracks, track)?;
    samples.write_samples(&stacks, thread.key("samples")?)?;
    samples.write_markers(&mut stacks, thread.key("markers")?)?;
    stacks.write_tables(&mut thread)?;
    thread.close()
}

fn meta(tracks: &Tracks<'_>, names: &Names) -> Value {
    let recording = &tracks.profile.recording;
    let start = recording.time_of_day(tracks.origin).or(recording.modified);
    let start = start.and_then(|start| start.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let display = ["marker-chart", "marker-table", "timeline-overview"];
    let (mut product, mut markers) = (product(tracks.event), Vec::new());
    if tracks.has_waits() {
        markers.push(json!({ "name": "Waiting", "display": display, "fields": [] }));
    }
    if tracks.has_notes() {
        // The Profiler hides quiet tracks, but always shows the product's name.
        product += " (see the Warning markers)";
        markers.push(json!({
            "name": "Warning",
            "display": display,
            "tableLabel": "{marker.data.text}",
            "fields": [
                { "key": "text", "label": "Warning", "format": "unique-string", "searchable": true },
            ],
        }));
    }
    json!({
        "preprocessedProfileVersion": FORMAT_VERSION,
        "version": 24,
        "product": product,
        "startTime": start.as_secs_f64() * 1000.0,
        "interval": milliseconds(tracks.interval),
        "sampleUnits": { "time": "ms", "eventDelay": "ms", "threadCPUDelta": "µs" },
        "categories": names.categories(),
        "markerSchema": markers,
        "extensions": { "length": 0, "baseURL": [], "id": [], "name": [] },
        "pausedRanges": [],
        "processType": 0,
        "debug": false,
        "symbolicated": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
    })
}

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// The nanoseconds between the samples of a busy thread.
fn interval(profile: &Profile, event: &Event) -> u64 {
    let running = profile
        .entries
        .iter()
        .filter(|entry| entry.event == event.index && wait_of(profile, entry).is_none());
    let total: Weight = running.map(|entry| entry.weight).sum();
    let nanoseconds = if event.counts_time() && total.samples > 0 {
        total.period / total.samples
    } else if event.attr.flags.contains(AttrFlags::FREQ) {
        1_000_000_000 / event.attr.sample_period.max(1)
    } else {
        1_000_000
    };
    nanoseconds.max(1)
}

fn wait_of(profile: &Profile, entry: &Entry) -> Option<FrameKind> {
    let kind = FrameKind::of(&profile[profile[entry.sampled].function]);
    matches!(kind, FrameKind::Blocked | FrameKind::Runnable).then_some(kind)
}

/// The format has no other place for a unit but bytes.
fn product(event: &Event) -> String {
    match weight_field::description(event) {
        Some(field) => printable_text(format!("perf-cli, summing {field}").as_bytes()),
        None => "perf-cli".into(),
    }
}
