//! The line of a call, of another event and of a loss.

mod fields;
mod json;
mod text;

use perf_session::{BatchSample, CodeKind, FieldValue, Stack, StackFrame, cut_reason};

pub(super) use self::json::JsonLines;
pub(super) use self::text::TextLines;
use super::Trace;
use super::call::{Call, Caller};
use super::decode::Decoder;
use super::faults::Fault;
use super::value::Value;

/// One of the forms of output. Each method appends to `out`.
pub(super) trait Lines: Send {
    fn call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String);

    /// Says that a call has been going on for a while.
    fn waiting_call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String);

    fn event(&mut self, event: &OtherEvent<'_>, out: &mut String);

    fn fault(&mut self, fault: &Fault<'_>, out: &mut String);

    fn loss(&mut self, time: u64, records: u64, out: &mut String);

    /// Gives the time of a sample, of which the first is where relative times begin.
    fn note_time(&mut self, time: u64);
}

/// A sample that is not of a system call.
pub(super) struct OtherEvent<'s> {
    /// Its event's position in the recording.
    index: usize,
    name: &'s str,
    raw: Option<&'s [u8]>,
    time: u64,
    caller: Caller,
    fields: Vec<(&'s str, Value<'s>)>,
    stack: Option<&'s Stack>,
}

impl<'s> OtherEvent<'s> {
    pub(super) fn of(sample: &BatchSample<'s>, caller: Caller, has_stack: bool) -> Self {
        let fields = sample.fields().map(|(name, value)| (name, field(value)));
        let ip = sample.recorded().ip.filter(|_| sample.recorded().raw.is_none());
        Self {
            index: sample.event.index,
            raw: sample.raw(),
            name: &sample.event.name,
            time: sample.time.unwrap_or(0),
            caller,
            fields: fields.chain(ip.map(|ip| ("ip", Value::Hexadecimal(ip)))).collect(),
            stack: has_stack.then_some(sample.stack),
        }
    }
}

fn field(value: FieldValue<'_>) -> Value<'_> {
    /// No count is this large, and every address in the kernel is.
    const ADDRESSES: u64 = 1 << 63;
    match value {
        FieldValue::Signed(number) => Value::Signed(number),
        FieldValue::Unsigned(address @ ADDRESSES..) => Value::Hexadecimal(address),
        FieldValue::Unsigned(number) => Value::Unsigned(number),
        FieldValue::Text(bytes) | FieldValue::Bytes(bytes) => Value::Text { bytes, is_cut: false },
        FieldValue::Array(array) => {
            Value::List { items: array.iter().map(field).collect(), is_cut: false }
        }
        _ => Value::Words("?".into()),
    }
}

/// Whether a call's stack, as it would be shown, has the frames that a line needs.
pub(super) fn is_deep_call(call: &Call, trace: &Trace) -> bool {
    trace.min_frames == 0 || has_enough_frames(ShownStack::of_call(call, trace), trace)
}

/// The same for the stack of a fault or of another event.
pub(super) fn is_deep_event(stack: &Stack, trace: &Trace) -> bool {
    trace.min_frames == 0 || has_enough_frames(ShownStack::of_event(Some(stack), trace), trace)
}

fn has_enough_frames(stack: Option<ShownStack<'_>>, trace: &Trace) -> bool {
    stack.is_some_and(|stack| stack.frames.len() >= trace.min_frames)
}

/// The frames to show of a stack, and the reason why it lacks its outer ones.
struct ShownStack<'s> {
    frames: Vec<&'s StackFrame>,
    cut: Option<&'static str>,
}

impl<'s> ShownStack<'s> {
    /// The kernel's frames are the same for every call.
    fn of_call(call: &'s Call, trace: &Trace) -> Option<Self> {
        let stack = call.stack.as_deref()?;
        let kernel = stack.frames.iter().take_while(|frame| frame.kind == CodeKind::Kernel);
        let skipped = if trace.kernel_frames { 0 } else { kernel.count() };
        Some(Self::new(stack, skipped, trace))
    }

    fn of_event(stack: Option<&'s Stack>, trace: &Trace) -> Option<Self> {
        stack.map(|stack| Self::new(stack, 0, trace))
    }

    fn new(stack: &'s Stack, skipped: usize, trace: &Trace) -> Self {
        let max_frames = trace.max_frames.unwrap_or(usize::MAX);
        let frames = stack.frames[skipped..].iter().map(|frame| &**frame);
        let named = frames.filter(|frame| !frame.is_inlined || frame.function.is_some());
        let frames = Vec::from_iter(named.take(max_frames));
        Self { cut: cut_reason(stack.end).filter(|_| frames.len() < max_frames), frames }
    }
}
