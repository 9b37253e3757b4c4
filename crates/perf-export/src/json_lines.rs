//! One resolved sample a line. It is written as it is read, so memory stays flat.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use perf_session::{
    Error, FrameCache, ResolvedFrame, Sample, Session, SourceDetail, SourceFrame, Summary, Waker,
    Worker, printable_text,
};
use serde_json::{Value, json};

use crate::frame_kind::cut_reason;

/// What one worker keeps.
const MAX_CACHED_BYTES: usize = 16 << 20;

pub(crate) fn write(
    session: Session,
    no_inline: bool,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let new_worker = || Lines {
        detail: SourceDetail::wanted(!no_inline, true),
        frames: FrameCache::new(usize::MAX, MAX_CACHED_BYTES),
        trace: Vec::new(),
    };
    let commit = |text: &mut Vec<u8>| out.write_all(text).map(|()| text.clear());
    Ok(session.run(new_worker, commit)?.0)
}

struct Lines {
    detail: SourceDetail,
    /// Each frame's objects, with a comma after each.
    frames: FrameCache<u8>,
    trace: Vec<u8>,
}

impl Worker for Lines {
    type Output = Vec<u8>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let mut field = |name: &str, value: Value| {
            out.extend([name, &value.to_string()].iter().flat_map(|part| part.bytes()));
        };
        field(r#"{"event":"#, text(sample.event.name.as_bytes()));
        field(r#","time_ns":"#, sample.fields.time.into());
        field(r#","period":"#, sample.period.into());
        if let Some(name) = sample.event.weight_field() {
            field(r#","weight_field":"#, text(name.as_bytes()));
        }
        field(r#","comm":"#, text(sample.comm()));
        field(r#","pid":"#, sample.pid.into());
        field(r#","tid":"#, sample.tid.into());
        field(r#","cpu":"#, sample.fields.cpu.into());
        self.trace.clear();
        if sample.write_trace(&mut self.trace) {
            field(r#","trace":"#, text(&self.trace));
        }
        if let Some((structure, fields)) = sample.bpf_message() {
            field(r#","type":"#, text(structure.as_bytes()));
            field(r#","fields":"#, crate::bpf_value_as_json(&fields));
        }
        field(r#","cut":"#, cut_reason(sample.stack_end()).into());
        if sample.has_doubtful_names() {
            field(r#","doubtful":"#, true.into());
        }
        match sample.waker() {
            Some(Waker::Thread { pid, tid }) => {
                field(r#","woken_by":"#, json!({ "pid": pid, "tid": tid }));
            }
            Some(_) => field(r#","woken_by":"#, "interrupt".into()),
            None => {}
        }

        out.extend_from_slice(br#","stack":["#);
        let mut frames = sample.frames().into_iter().flatten();
        for frame in [frames.next().unwrap_or(sample.ip())].into_iter().chain(frames) {
            out.extend_from_slice(self.frames.get(sample.key(frame), |objects| {
                write_objects(&sample.resolve(frame, self.detail), objects);
            }));
        }
        out.pop();
        out.extend_from_slice(b"]}\n");
    }
}

fn write_objects(resolved: &ResolvedFrame<'_>, out: &mut Vec<u8>) {
    let ResolvedFrame { frame, kind, location, .. } = *resolved;
    let mut write = |name: Option<&[u8]>, source: Option<&SourceFrame>, is_inlined: bool| {
        let file = source.and_then(|source| source.file.as_ref());
        let object = json!({
            "address": format!("{:#x}", frame.address),
            "symbol": name.map(text),
            "dso": location.map(|location| text(location.dso().name())),
            "kind": kind.name(),
            "inlined": is_inlined,
            "file": file.map(|file| text(file.as_os_str().as_bytes())),
            "line": source.and_then(|source| source.line),
        });
        out.extend_from_slice(object.to_string().as_bytes());
        out.push(b',');
    };
    for source in &resolved.inlined {
        write(source.name.as_deref().map(str::as_bytes), Some(source), true);
    }
    let symbol = location.and_then(|location| location.symbol());
    write(symbol.map(|symbol| symbol.name), resolved.source.as_ref(), false);
}

fn text(name: &[u8]) -> Value {
    printable_text(name).into()
}
