//! Lines as `perf trace` writes them.

use std::fmt::Write;

use perf_session::{Recording, printable_text};

use super::fields::FieldText;
use super::{Lines, OtherEvent, ShownStack};
use crate::syscall::Trace;
use crate::syscall::call::{self, Call, CallEnd, Caller};
use crate::syscall::decode::Decoder;
use crate::syscall::faults::{Fault, FaultKind};
use crate::syscall::value::{Named, Value, write_joined};

/// The width of a call, before its result.
const CALL_WIDTH: usize = 69;
const FRAME_INDENT: usize = 39;

pub(in crate::syscall) struct TextLines<'t> {
    options: &'t Trace,
    /// Where times are counted from.
    origin: Option<u64>,
    /// By event.
    fields: Vec<FieldText>,
}

impl<'t> TextLines<'t> {
    pub(in crate::syscall) fn new(
        options: &'t Trace,
        recording: &Recording,
        is_live: bool,
    ) -> Self {
        let fields = FieldText::of_events(options, recording, is_live);
        Self { options, origin: options.absolute_times.then_some(0), fields }
    }

    fn start(&self, time: Option<u64>, duration: Option<u64>, caller: &Caller, out: &mut String) {
        let milliseconds = |nanoseconds: u64| nanoseconds as f64 / 1e6;
        _ = match time.map(|time| time.saturating_sub(self.origin.unwrap_or(time))) {
            Some(time) => write!(out, "{:10.3} ", milliseconds(time)),
            None => write!(out, "{:>10} ", "?"),
        };
        if let Some(cpu) = caller.cpu.filter(|_| self.options.show_cpu) {
            _ = write!(out, "[{cpu:03}] ");
        }
        _ = match duration {
            Some(duration) => write!(out, "({:6.3} ms): ", milliseconds(duration)),
            None if self.options.no_calls => Ok(()),
            None => write!(out, "(         ): "),
        };
        if !self.options.no_comm {
            _ = write!(out, "{}/", printable_text(&caller.comm));
        }
        _ = write!(out, "{} ", caller.tid);
    }

    /// All of a call's line but its result.
    fn start_call(&self, call: &Call, decoder: Decoder<'_>, out: &mut String) {
        self.start(call.start(), call.duration(), &call.caller, out);
        let start = out.len();
        if call.entry.as_ref().is_none_or(|entry| entry.was_announced) {
            out.push_str(" ... [continued]: ");
        }
        let mut arguments = decoder.arguments(call);
        arguments.retain(|(_, value)| !value.is_blank());
        write_call(&call::label(call.name, call.number), &arguments, out);
        let padding = CALL_WIDTH.saturating_sub(out.len() - start);
        out.extend(std::iter::repeat_n(' ', padding + 1));
    }
}

impl Lines for TextLines<'_> {
    fn call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String) {
        self.start_call(call, decoder, out);
        _ = match (&call.end, call.error()) {
            (_, Some(error)) => writeln!(out, "= -1 {} ({})", error.name(), error.meaning()),
            (&CallEnd::Returned { result, .. }, _) => {
                writeln!(out, "= {}", decoder.result(call, result))
            }
            (CallEnd::NeverReturns, _) => writeln!(out, "= ?"),
            (CallEnd::Unfinished { .. }, _) => writeln!(out, "= ? (had not returned)"),
            (CallEnd::Lost, _) => writeln!(out, "= ? (its exit is missing)"),
        };
        if call.entry.as_ref().is_none_or(|entry| !entry.was_announced) {
            write_stack(ShownStack::of_call(call, self.options), out);
        }
    }

    fn waiting_call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String) {
        self.start_call(call, decoder, out);
        out.push_str("...\n");
        write_stack(ShownStack::of_call(call, self.options), out);
    }

    fn event(&mut self, event: &OtherEvent<'_>, out: &mut String) {
        self.start(Some(event.time), None, &event.caller, out);
        _ = write!(out, "{}(", printable_text(event.name.as_bytes()));
        self.fields[event.index].write(event, out);
        out.push_str(")\n");
        write_stack(ShownStack::of_event(event.stack, self.options), out);
    }

    fn fault(&mut self, fault: &Fault<'_>, out: &mut String) {
        // No fault is timed, and perf gives each this duration.
        self.start(Some(fault.time), Some(0), &fault.caller, out);
        out.push_str(if fault.kind == FaultKind::Major { "majfault" } else { "minfault" });
        _ = match fault.function.and_then(|frame| Some((frame.label(), frame.symbol_offset?))) {
            Some((function, offset)) => write!(out, " [{function}+{offset:#x}] => "),
            None => write!(out, " [{:#x}] => ", fault.ip),
        };
        _ = match fault.mapping {
            Some(mapping) => {
                let (name, offset) =
                    (printable_text(&mapping.name), mapping.offset_of(fault.address));
                writeln!(out, "{name}@{offset:#x} ({}.)", if mapping.is_data { 'd' } else { 'x' })
            }
            None => writeln!(out, "{:#x} (?.)", fault.address),
        };
        write_stack(ShownStack::of_event(fault.stack, self.options), out);
    }

    fn loss(&mut self, _time: u64, records: u64, out: &mut String) {
        _ = writeln!(out, "LOST {records} events!");
    }

    fn note_time(&mut self, time: u64) {
        self.origin.get_or_insert(time);
    }
}

fn write_call(name: &str, arguments: &[(&str, Value<'_>)], out: &mut String) {
    out.push_str(name);
    out.push('(');
    _ = write_joined(out, arguments.iter().map(Named), ", ");
    out.push(')');
}

fn write_stack(stack: Option<ShownStack<'_>>, out: &mut String) {
    let Some(ShownStack { frames, cut }) = stack else { return };
    for frame in frames {
        _ = write!(out, "{:FRAME_INDENT$}{}", "", frame.label());
        _ = match frame.dso.as_ref().filter(|_| !frame.is_inlined) {
            Some(dso) => writeln!(out, " ({})", printable_text(dso.name())),
            None => writeln!(out),
        };
    }
    if let Some(reason) = cut {
        _ = writeln!(out, "{:FRAME_INDENT$}[cut: {reason}]", "");
    }
}
