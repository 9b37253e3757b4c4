//! The one JSON document that `perf data convert --to-json` writes, with perf's keys and layout.

use std::io::{self, Write};
use std::time::SystemTime;

use code_image::{Escape, escape_controls};
use perf_session::{Error, FieldValue, Frame, FrameCache, Recording, Sample, Session, Worker};
use perfdata_format::Container;
use serde_json::Value;

/// What one worker keeps.
const MAX_CACHED_BYTES: usize = 16 << 20;

/// Writes the header and the selected samples, and gives the number of those.
pub fn write_perf_json(session: Session, mut out: impl Write + Send) -> Result<u64, Error> {
    write_header(session.recording(), &mut out).map_err(Error::Output)?;
    let mut is_first = true;
    let commit = |text: &mut Vec<u8>| {
        // Every sample starts with a comma, which the very first must not have.
        if !text.is_empty() {
            out.write_all(&text[usize::from(is_first)..])?;
            is_first = false;
            text.clear();
        }
        Ok(())
    };
    let new_worker = || Samples { frames: FrameCache::new(usize::MAX, MAX_CACHED_BYTES), count: 0 };
    let (_, workers) = session.run(new_worker, commit)?;
    out.write_all(b"\n\t]\n}\n").and_then(|()| out.flush()).map_err(Error::Output)?;
    Ok(workers.iter().map(|worker| worker.count).sum())
}

fn write_header(recording: &Recording, out: &mut impl Write) -> io::Result<()> {
    let features = &recording.metadata.features;
    let data = match &recording.container {
        Container::File(data) | Container::Directory(data) => data.clone(),
        _ => 0..0,
    };
    let captured = recording.modified.unwrap_or_else(SystemTime::now);
    let captured = jiff::Timestamp::try_from(captured).unwrap_or_default();
    let or_empty = |text: &Option<String>| Value::from(text.as_deref().unwrap_or_default());
    let cpus = features.cpu_count.as_ref();
    let clock = features.clock_reference.as_ref();
    let members: [(&str, Value); _] = [
        ("header-version", 1.into()),
        ("captured-on", captured.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into()),
        ("data-offset", data.start.into()),
        ("data-size", data.end.saturating_sub(data.start).into()),
        ("feat-offset", data.end.into()),
        ("hostname", or_empty(&features.hostname)),
        ("os-release", or_empty(&features.os_release)),
        ("arch", or_empty(&features.arch)),
        ("cpu-desc", features.cpu_description.as_deref().into()),
        ("cpuid", or_empty(&features.cpu_id)),
        ("nrcpus-online", cpus.map_or(0, |cpus| cpus.online).into()),
        ("nrcpus-avail", cpus.map_or(0, |cpus| cpus.available).into()),
        ("clockid", clock.map(|clock| clock.clockid).into()),
        ("clock-time", clock.map(|clock| clock.clock_time).into()),
        ("real-time", clock.map(|clock| clock.wall_time).into()),
        ("perf-version", or_empty(&features.version)),
    ];
    let mut text = String::from("{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {");
    for (key, value) in members.iter().filter(|(_, value)| !value.is_null()) {
        text += &format!("\n\t\t\"{key}\": {value},");
    }
    let words = features.command_line.iter().flatten();
    let words: Vec<_> = words.map(|word| format!("\n\t\t\t{}", quoted(word.as_bytes()))).collect();
    text += &format!("\n\t\t\"cmdline\": [{}\n\t\t]\n\t}},\n\t\"samples\": [", words.join(","));
    out.write_all(safe_on_terminal(&text).as_bytes())
}

struct Samples {
    /// Each frame's object, with a comma after it.
    frames: FrameCache<u8>,
    count: u64,
}

impl Worker for Samples {
    type Output = Vec<u8>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, out: &mut Vec<u8>) {
        const DEPTH: usize = 3;
        self.count += 1;
        out.extend_from_slice(b",\n\t\t{");
        write_member(DEPTH, "timestamp", sample.fields.time.unwrap_or(0).into(), out);
        write_member(DEPTH, "pid", sample.pid.into(), out);
        write_member(DEPTH, "tid", sample.tid.into(), out);
        if let Some(cpu) = sample.fields.cpu {
            write_member(DEPTH, "cpu", cpu.into(), out);
        }
        write_member(DEPTH, "comm", quoted(sample.comm()), out);

        out.extend_from_slice(b"\n\t\t\t\"callchain\": [");
        let mut frames = sample.frames().into_iter().flatten();
        let innermost = frames.next().unwrap_or(sample.ip());
        for frame in [innermost].into_iter().chain(frames) {
            let write = |object: &mut Vec<u8>| write_frame(sample, frame, object);
            out.extend_from_slice(self.frames.get(sample.key(frame), write));
        }
        close(DEPTH, b']', out);
        out.push(b',');

        for (name, value) in sample.typed_fields() {
            // perf repeats the key, and a parser then loses the sample's own value.
            let is_taken = ["timestamp", "pid", "tid", "cpu", "comm", "callchain"].contains(&name);
            let key = if is_taken { format!("field_{name}") } else { name.to_owned() };
            write_member(DEPTH, &key, field_text(value).into(), out);
        }
        close(DEPTH - 1, b'}', out);
    }
}

fn write_frame(sample: &Sample<'_>, frame: Frame, out: &mut Vec<u8>) {
    const DEPTH: usize = 5;
    out.extend_from_slice(b"\n\t\t\t\t{");
    write_member(DEPTH, "ip", format!("{:#x}", frame.address).into(), out);
    if let Some(location) = sample.locate(frame)
        && let Some(symbol) = location.symbol()
    {
        write_member(DEPTH, "symbol", quoted(symbol.name), out);
        write_member(DEPTH, "dso", quoted(location.dso().short_name()), out);
    }
    close(DEPTH - 1, b'}', out);
    out.push(b',');
}

/// perf gives every field as a string.
fn field_text(value: FieldValue<'_>) -> String {
    let list = |items: Vec<String>| format!("ARRAY[{}]", items.join(", "));
    match value {
        FieldValue::Signed(number) => number.to_string(),
        FieldValue::Unsigned(number) => number.to_string(),
        FieldValue::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        FieldValue::Bytes(bytes) => list(bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
        FieldValue::Array(array) => list(array.iter().map(field_text).collect()),
        _ => String::new(),
    }
}

/// On a new line, with a comma after it.
fn write_member(depth: usize, key: &str, value: Value, out: &mut Vec<u8>) {
    start_line(depth, out);
    out.extend_from_slice(safe_on_terminal(&format!("{}: {value},", Value::from(key))).as_bytes());
}

/// JSON itself lets C1 and bidirectional controls stand unescaped in a string.
fn safe_on_terminal(json: &str) -> String {
    escape_controls(json, Escape::Json, &['\n', '\t'])
}

fn close(depth: usize, bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    start_line(depth, out);
    out.push(bracket);
}

fn start_line(depth: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + depth, b'\t');
}

fn quoted(text: &[u8]) -> Value {
    String::from_utf8_lossy(text).into()
}
