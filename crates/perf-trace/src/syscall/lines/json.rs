//! Lines as JSON objects.

use std::fmt::Write;

use serde_json::{Value as Json, json};

use super::{Lines, OtherEvent, ShownStack};
use crate::syscall::call::{self, Call, CallEnd, Caller};
use crate::syscall::decode::Decoder;
use crate::syscall::value::{json_object, json_text};

pub(in crate::syscall) struct JsonLines {
    pub(in crate::syscall) max_frames: usize,
}

impl Lines for JsonLines {
    fn call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String) {
        let arguments = decoder.arguments(call);
        let cut = arguments.iter().filter(|(_, value)| value.is_cut()).map(|(name, _)| *name);
        let (state, result) = match call.end {
            CallEnd::Returned { result, .. } if call.entry.is_none() => ("no_entry", Some(result)),
            CallEnd::Returned { result, .. } => ("returned", Some(result)),
            CallEnd::NeverReturns => ("never_returns", None),
            CallEnd::Unfinished { .. } => ("unfinished", None),
            CallEnd::Lost => ("exit_lost", None),
        };
        let line = json!({
            "type": "syscall",
            "syscall": call::label(call.name, call.number),
            "state": state,
            "time_ns": call.entry.as_ref().map(|entry| entry.time),
            "duration_ns": call.duration(),
            "args": call.entry.as_ref().map(|_| json_object(&arguments)),
            "cut": Json::from_iter(cut),
            "result": result,
            "errno": call.error().map(|error| error.name()),
        });
        write_line(line, &call.caller, ShownStack::of_call(call, self.max_frames), out);
    }

    /// A program that reads the lines is spared a second one for the same call.
    fn waiting_call(&mut self, _call: &Call, _decoder: Decoder<'_>, _out: &mut String) {}

    fn event(&mut self, event: &OtherEvent<'_>, out: &mut String) {
        let fields = json_object(&event.fields);
        let line = json!({ "type": "event", "event": event.name, "time_ns": event.time, "fields": fields });
        let stack = event.stack.map(|stack| ShownStack::new(stack, 0, self.max_frames));
        write_line(line, &event.caller, stack, out);
    }

    fn loss(&mut self, time: u64, records: u64, out: &mut String) {
        _ = writeln!(out, "{}", json!({ "type": "lost", "time_ns": time, "records": records }));
    }

    fn note_time(&mut self, _time: u64) {}
}

fn write_line(mut line: Json, caller: &Caller, stack: Option<ShownStack<'_>>, out: &mut String) {
    (line["pid"], line["tid"]) = (caller.pid.into(), caller.tid.into());
    (line["comm"], line["cpu"]) = (json_text(&caller.comm), caller.cpu.into());
    if let Some(ShownStack { frames, cut }) = stack {
        line["stack"] = frames.iter().map(|frame| frame.label()).collect();
        line["stack_cut"] = cut.into();
    }
    _ = writeln!(out, "{line}");
}
