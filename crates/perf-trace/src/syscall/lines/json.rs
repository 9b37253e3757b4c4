//! Lines as JSON objects.

use serde::Serialize;

use super::{Lines, OtherEvent, ShownStack};
use crate::syscall::Trace;
use crate::syscall::call::{self, Call, CallEnd, Caller};
use crate::syscall::decode::Decoder;
use crate::syscall::faults::{Fault, FaultKind};
use crate::syscall::value::{Value, json_text};

pub(in crate::syscall) struct JsonLines<'t> {
    pub(in crate::syscall) options: &'t Trace,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'l> {
    Syscall {
        time_ns: Option<u64>,
        duration_ns: Option<u64>,
        syscall: &'l str,
        args: Option<Value<'l>>,
        result: Option<i64>,
        errno: Option<String>,
        state: &'l str,
        cut: Vec<&'l str>,
        #[serde(flatten)]
        origin: Origin,
    },
    Event {
        time_ns: u64,
        event: &'l str,
        fields: Value<'l>,
        #[serde(flatten)]
        origin: Origin,
    },
    Fault {
        time_ns: u64,
        major: bool,
        ip: Value<'l>,
        function: Option<String>,
        address: Value<'l>,
        mapping: Option<String>,
        #[serde(flatten)]
        origin: Origin,
    },
    Lost {
        time_ns: u64,
        records: u64,
    },
}

#[derive(Serialize)]
struct Origin {
    pid: i32,
    tid: i32,
    comm: String,
    cpu: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack_cut: Option<&'static str>,
}

impl Lines for JsonLines<'_> {
    fn call(&mut self, call: &Call, decoder: Decoder<'_>, out: &mut String) {
        let arguments = decoder.arguments(call);
        let cut = arguments.iter().filter(|(_, value)| value.is_cut()).map(|(name, _)| *name);
        let (state, result) = match call.end {
            CallEnd::Returned { result, .. } if call.start().is_none() => {
                ("no_entry", Some(result))
            }
            CallEnd::Returned { result, .. } => ("returned", Some(result)),
            CallEnd::NeverReturns => ("never_returns", None),
            CallEnd::Unfinished { .. } => ("unfinished", None),
            CallEnd::Lost => ("no_exit", None),
        };
        let line = Line::Syscall {
            time_ns: call.start(),
            duration_ns: call.duration(),
            syscall: &call::label(call.name, call.number),
            cut: cut.collect(),
            args: call.entry.is_some().then_some(Value::Structure(arguments)),
            result,
            errno: call.error().map(|error| error.name()),
            state,
            origin: Origin::new(&call.caller, ShownStack::of_call(call, self.options)),
        };
        line.write(out);
    }

    /// A program that reads the lines is spared a second one for the same call.
    fn waiting_call(&mut self, _call: &Call, _decoder: Decoder<'_>, _out: &mut String) {}

    fn event(&mut self, event: &OtherEvent<'_>, out: &mut String) {
        let stack = ShownStack::of_event(event.stack, self.options);
        let line = Line::Event {
            time_ns: event.time,
            event: event.name,
            fields: Value::Structure(event.fields.clone()),
            origin: Origin::new(&event.caller, stack),
        };
        line.write(out);
    }

    fn fault(&mut self, fault: &Fault<'_>, out: &mut String) {
        let line = Line::Fault {
            time_ns: fault.time,
            major: fault.kind == FaultKind::Major,
            ip: Value::Hexadecimal(fault.ip),
            function: fault.function.map(|function| function.label()),
            address: Value::Hexadecimal(fault.address),
            mapping: fault.mapping.map(|mapping| json_text(&mapping.name)),
            origin: Origin::new(&fault.caller, ShownStack::of_event(fault.stack, self.options)),
        };
        line.write(out);
    }

    fn loss(&mut self, time_ns: u64, records: u64, out: &mut String) {
        Line::Lost { time_ns, records }.write(out);
    }

    fn note_time(&mut self, _time: u64) {}
}

impl Line<'_> {
    fn write(&self, out: &mut String) {
        out.push_str(&crate::json::line(self));
        out.push('\n');
    }
}

impl Origin {
    fn new(caller: &Caller, stack: Option<ShownStack<'_>>) -> Self {
        Self {
            pid: caller.pid,
            tid: caller.tid,
            comm: json_text(&caller.comm),
            cpu: caller.cpu,
            stack_cut: stack.as_ref().and_then(|stack| stack.cut),
            stack: stack.map(|stack| stack.frames.iter().map(|frame| frame.label()).collect()),
        }
    }
}
