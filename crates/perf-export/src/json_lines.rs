//! One resolved sample a line. It is written as it is read, so memory stays flat.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use perf_session::{
    Error, FieldValue, Frame, FrameCache, ResolvedFrame, Sample, Session, SourceDetail,
    SourceFrame, Summary, WakeCause, WakeUp, Waker, Worker, cut_reason, printable_text,
};
use serde_json::{Value, json};

use crate::Options;

/// What one worker keeps.
const MAX_CACHED_BYTES: usize = 16 << 20;

pub(crate) fn write(
    mut session: Session,
    options: &Options,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    if options.wakers {
        session.recording().warn_if_wakers_lack_stacks();
        session.options_mut().follows_wakers = true;
    }
    let has_addresses = session.recording().stored.is_none();
    let new_worker = || Lines {
        has_wakers: options.wakers,
        has_addresses,
        detail: SourceDetail::wanted(!options.no_inline, true),
        frames: FrameCache::new(usize::MAX, MAX_CACHED_BYTES),
        trace: Vec::new(),
    };
    let commit = |text: &mut Vec<u8>| out.write_all(text).map(|()| text.clear());
    Ok(session.run(new_worker, commit)?.0)
}

struct Lines {
    has_wakers: bool,
    /// Those of a data set are made up.
    has_addresses: bool,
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
        } else if sample.typed_fields().next().is_some() {
            let entry = |(name, value): (&str, _)| (printable_text(name.as_bytes()), typed(value));
            field(r#","fields":"#, sample.typed_fields().map(entry).collect());
        }
        if let Some(address) = sample.fields.addr {
            field(r#","data_address":"#, format!("{address:#x}").into());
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

        if self.has_wakers {
            sample.with_wake_up(|wake_up| self.write_waker(wake_up, out));
        }

        let mut frames = sample.frames().into_iter().flatten();
        let innermost = frames.next().unwrap_or(sample.ip());
        self.write_stack(sample, [innermost].into_iter().chain(frames), out);
        out.extend_from_slice(b"}\n");
    }
}

impl Lines {
    fn write_waker(&mut self, wake_up: &WakeUp<'_>, out: &mut Vec<u8>) {
        let cause = match wake_up.cause {
            WakeCause::Thread => "thread",
            WakeCause::SoftInterrupt => "soft interrupt",
            WakeCause::Timer => "timer",
            WakeCause::Interrupt => "interrupt",
            WakeCause::NotWoken => "not woken",
            WakeCause::Unknown => "unknown",
        };
        let WakeUp { is_recorded, is_cut, .. } = wake_up;
        let comm = Value::from(wake_up.comm.map(text));
        let head = format!(
            r#","waker":{{"cause":"{cause}","comm":{comm},"recorded":{is_recorded},"cut":{is_cut}"#
        );
        out.extend_from_slice(head.as_bytes());
        self.write_stack(wake_up.sample, wake_up.frames.iter().copied(), out);
        out.push(b'}');
    }

    fn write_stack(
        &mut self,
        sample: &Sample<'_>,
        frames: impl Iterator<Item = Frame>,
        out: &mut Vec<u8>,
    ) {
        out.extend_from_slice(br#","stack":["#);
        for frame in frames {
            out.extend_from_slice(self.frames.get(sample.key(frame), |objects| {
                write_objects(&sample.resolve(frame, self.detail), self.has_addresses, objects);
            }));
        }
        out.pop_if(|last| *last == b',');
        out.push(b']');
    }
}

fn write_objects(resolved: &ResolvedFrame<'_>, has_address: bool, out: &mut Vec<u8>) {
    let ResolvedFrame { frame, kind, location, .. } = *resolved;
    let mut write = |name: Option<&[u8]>, source: Option<&SourceFrame>, is_inlined: bool| {
        let file = source.and_then(|source| source.file.as_ref());
        let object = json!({
            "address": has_address.then(|| format!("{:#x}", frame.address)),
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

fn typed(value: FieldValue<'_>) -> Value {
    match value {
        FieldValue::Signed(number) => number.into(),
        FieldValue::Unsigned(number) => number.into(),
        FieldValue::Text(bytes) => text(bytes),
        FieldValue::Bytes(bytes) => bytes.into(),
        FieldValue::Array(array) => array.iter().map(typed).collect(),
        _ => Value::Null,
    }
}
