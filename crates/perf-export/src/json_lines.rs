//! One resolved sample a line. It is written as it is read, so memory stays flat.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;
use perf_session::{
    CodeKind, Error, Frame, FrameKey, Sample, Session, SourceFrame, Summary, Waker, Worker,
    printable_text,
};
use serde_json::{Value, json};

use crate::frame_kind::cut_reason;

/// A cache that has this many bytes starts again.
const MAX_CACHED: usize = 16 << 20;

pub(crate) fn write(
    session: Session,
    no_inline: bool,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let new_worker = || Lines { no_inline, ..Lines::default() };
    let commit = |text: &mut Vec<u8>| out.write_all(text).map(|()| text.clear());
    Ok(session.run(new_worker, commit)?.0)
}

#[derive(Default)]
struct Lines {
    no_inline: bool,
    /// Each frame's objects, with a comma after each.
    frames: HashMap<FrameKey, Vec<u8>>,
    cached_bytes: usize,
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
        field(r#","comm":"#, text(sample.comm()));
        field(r#","pid":"#, sample.pid.into());
        field(r#","tid":"#, sample.tid.into());
        field(r#","cpu":"#, sample.fields.cpu.into());
        self.trace.clear();
        if sample.write_trace(&mut self.trace) {
            field(r#","trace":"#, text(&self.trace));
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
            if self.cached_bytes > MAX_CACHED {
                self.frames.clear();
                self.cached_bytes = 0;
            }
            out.extend_from_slice(self.frames.entry(sample.key(frame)).or_insert_with(|| {
                let objects = objects(sample, frame, self.no_inline);
                self.cached_bytes += objects.len();
                objects
            }));
        }
        out.pop();
        out.extend_from_slice(b"]}\n");
    }
}

fn objects(sample: &Sample<'_>, frame: Frame, no_inline: bool) -> Vec<u8> {
    let location = sample.locate(frame);
    let sources = location.map(|location| location.source_frames()).unwrap_or_default();
    let (own, inlined) = match sources.split_last().filter(|_| !no_inline) {
        Some((own, inlined)) => (Some(own), inlined),
        None => (sources.first(), [].as_slice()),
    };
    let object = |name: Option<&[u8]>, source: Option<&SourceFrame>, is_inlined: bool| {
        let file = source.and_then(|source| source.file.as_ref());
        let object = json!({
            "address": format!("{:#x}", frame.address),
            "symbol": name.map(text),
            "dso": location.map(|location| text(location.dso().name())),
            "kind": CodeKind::of(frame, location).name(),
            "inlined": is_inlined,
            "file": file.map(|file| text(file.as_os_str().as_bytes())),
            "line": source.and_then(|source| source.line),
        });
        format!("{object},")
    };
    let symbol = location.and_then(|location| location.symbol()).map(|symbol| symbol.name);
    let inlined =
        inlined.iter().map(|it| object(it.name.as_deref().map(str::as_bytes), Some(it), true));
    inlined.chain([object(symbol, own, false)]).collect::<String>().into_bytes()
}

fn text(name: &[u8]) -> Value {
    printable_text(name).into()
}
