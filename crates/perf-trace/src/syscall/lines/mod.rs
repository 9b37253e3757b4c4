//! The line of a call, of another event and of a loss.

mod json;
mod text;

use perf_session::{BatchSample, CodeKind, FieldValue, Stack, StackFrame, cut_reason};

pub(super) use self::json::JsonLines;
pub(super) use self::text::TextLines;
use super::call::{Call, Caller};
use super::decode::Decoder;
use super::value::Value;

/// One of the forms of output. Each method appends to `out`.
pub(super) trait Lines: Send {
    fn call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String);

    /// Says that a call has been going on for a while.
    fn waiting_call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String);

    fn event(&mut self, event: &OtherEvent<'_>, out: &mut String);

    fn loss(&mut self, time: u64, records: u64, out: &mut String);

    /// Gives the time of a sample, of which the first is where relative times begin.
    fn note_time(&mut self, time: u64);
}

/// A sample that is not of a system call.
pub(super) struct OtherEvent<'s> {
    name: &'s str,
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

/// The frames to show of a stack, and the reason why it lacks its outer ones.
struct ShownStack<'s> {
    frames: Vec<&'s StackFrame>,
    cut: Option<&'static str>,
}

impl<'s> ShownStack<'s> {
    /// The kernel's frames are the same for every call.
    fn of_call(call: &'s Call, max_frames: usize) -> Option<Self> {
        let stack = call.stack.as_deref()?;
        let kernel = stack.frames.iter().take_while(|frame| frame.kind == CodeKind::Kernel);
        Some(Self::new(stack, kernel.count(), max_frames))
    }

    fn new(stack: &'s Stack, skipped: usize, max_frames: usize) -> Self {
        let frames = stack.frames[skipped..].iter().map(|frame| &**frame);
        let named = frames.filter(|frame| !frame.is_inlined || frame.function.is_some());
        let frames = Vec::from_iter(named.take(max_frames));
        Self { cut: cut_reason(stack.end).filter(|_| frames.len() < max_frames), frames }
    }
}
