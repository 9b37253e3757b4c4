//! Writes the call of a handler for each sample and record.

use std::mem;

use perf_session::{Sample, SideRecord, TraceError, Worker};
use perfdata_format::{Record, RecordKind, Switch, Throttle};

use super::callchain::Callchains;
use super::memo::{CONTEXT, DRIVER, DRIVER_OBJECTS, FIND_HANDLER, Memo};
use super::pickle::{self, Pickle};
use super::plan::{Call, EventPlan, Plan};
use super::sample_dict::SampleDicts;
use super::tracepoint::{Tracepoint, write_field};
use crate::instruction::LONGEST_X86_INSTRUCTION;

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
/// The functions of `perf_trace_context` that read a field, and those fields.
const COMMON_FIELDS: [(&str, &str); 3] = [
    ("common_pc", "common_preempt_count"),
    ("common_flags", "common_flags"),
    ("common_lock_depth", "common_lock_depth"),
];

/// All that comes before the first call.
pub(super) fn prologue(plan: &Plan<'_>) -> Vec<u8> {
    let mut out = Pickle(pickle::START.into());
    for (slot, name) in DRIVER_OBJECTS {
        out.global(DRIVER, name);
        out.store(slot);
    }
    for tracepoint in plan.events.iter().filter_map(|event| event.tracepoint.as_ref()) {
        tracepoint.write_value_names(&mut out);
    }
    out.0
}

pub(super) struct CallWriter<'p> {
    plan: &'p Plan<'p>,
    memo: Memo<'p>,
    callchains: Callchains,
    sample_dicts: SampleDicts,
}

impl<'p> CallWriter<'p> {
    pub(super) fn new(plan: &'p Plan<'p>, memo: Memo<'p>) -> Self {
        Self { plan, memo, callchains: Callchains::default(), sample_dicts: SampleDicts::default() }
    }

    /// Appends a call of `handler` to `calls`, with the arguments that `write_arguments` pushes.
    fn call(
        &mut self,
        handler: &'p str,
        calls: &mut Vec<u8>,
        write_arguments: impl FnOnce(&mut Self),
    ) {
        if self.memo.clear_if_full() {
            (self.callchains, self.sample_dicts) = Default::default();
        }
        mem::swap(&mut self.memo.out.0, calls);
        // It is looked up each time, as a script may replace a handler while it runs.
        self.memo.out.get(FIND_HANDLER);
        self.memo.out.begin();
        self.memo.key(handler).end_call();
        self.memo.out.begin();
        write_arguments(self);
        self.memo.out.end_call();
        self.memo.out.discard();
        mem::swap(&mut self.memo.out.0, calls);
    }

    /// Pushes the context, with this sample's answers to the functions that the script names.
    fn write_context(&mut self, sample: &Sample<'_>, event: &EventPlan<'_>) {
        let (memo, functions) = (&mut self.memo, &self.plan.handlers.context_functions);
        memo.out.get(CONTEXT);
        if functions.is_empty() {
            return;
        }
        memo.out.begin();
        for (function, field) in COMMON_FIELDS {
            let value = || {
                let field = event.tracepoint.as_ref()?.format.field(field)?;
                field.integer(sample.fields.raw?)
            };
            memo.key(function).int(value().unwrap_or(0).cast_signed());
        }
        let location = sample.locate(sample.ip());
        if functions.contains("perf_sample_insn") {
            let mut code = [0; LONGEST_X86_INSTRUCTION];
            let out = memo.key("instruction");
            match location.filter(|_| self.plan.is_x86).and_then(|at| at.x86_instruction(&mut code))
            {
                Some(instruction) => out.bytes(instruction),
                None => out.none(),
            }
        }
        if functions.contains("perf_sample_srcline") || functions.contains("perf_sample_srccode") {
            let (file, line) = location.and_then(|at| at.source_line()).unwrap_or_default();
            memo.key("source_file").bytes(file.as_os_str().as_encoded_bytes());
            memo.key("source_line").int(line);
        }
        memo.out.end_update();
    }

    /// Pushes the common fields and the tracepoint's own, each after its key if `has_keys`.
    fn write_fields(
        &mut self,
        sample: &Sample<'_>,
        (event, tracepoint): (&EventPlan<'_>, &Tracepoint<'p>),
        has_keys: bool,
        has_callchain: bool,
    ) {
        let label = |memo: &mut Memo<'p>, key| _ = has_keys.then(|| memo.key(key));
        let memo = &mut self.memo;
        let (raw, time) = (sample.fields.raw.unwrap_or_default(), sample.fields.time.unwrap_or(0));
        let pid = tracepoint.common_pid.and_then(|field| field.integer(raw));
        let numbers = [
            ("common_cpu", sample.fields.cpu.map_or(-1, i64::from)),
            ("common_s", (time / NANOSECONDS_PER_SECOND).cast_signed()),
            ("common_ns", (time % NANOSECONDS_PER_SECOND).cast_signed()),
            ("common_pid", pid.map_or(sample.tid.into(), u64::cast_signed)),
        ];
        for (key, number) in numbers {
            label(memo, key);
            memo.out.int(number);
        }
        label(memo, "common_comm");
        memo.name(sample.comm());
        if has_callchain {
            label(memo, "common_callchain");
            self.callchains.write(sample, event, memo);
        }
        for field in tracepoint.fields {
            label(memo, field.name());
            write_field(field, raw, memo);
        }
    }

    fn write_sample_dict(&mut self, sample: &Sample<'_>) {
        self.sample_dicts.write(sample, self.plan, &mut self.callchains, &mut self.memo);
    }

    fn context_switch(&mut self, side: &SideRecord<'_>, switch: &Switch, calls: &mut Vec<u8>) {
        let Some(signature) = self.plan.handlers.get("context_switch") else { return };
        self.call("context_switch", calls, |writer| {
            let out = &mut writer.memo.out;
            let (other_pid, other_tid) = switch.other.unwrap_or((-1, -1));
            let host = -1;
            out.int(side.time);
            for number in [cpu_of(side), side.pid, side.tid, other_pid, other_tid, host] {
                out.int(number);
            }
            out.bool(switch.is_out);
            out.bool(switch.is_out && switch.is_preempted);
            // Later perfs added a guest's process and CPU, which older handlers do not take.
            if signature.takes_more || signature.parameters.len() > 9 {
                out.int(0);
                out.int(-1);
            }
        });
    }

    fn trace_error(&mut self, error: &TraceError<'_>, calls: &mut Vec<u8>) {
        let Some(signature) = self.plan.handlers.get("auxtrace_error") else { return };
        self.call("auxtrace_error", calls, |writer| {
            let (memo, instruction_trace, unknown_mode) = (&mut writer.memo, 1, 0);
            memo.out.int(instruction_trace);
            memo.out.int(error.code);
            for number in [error.cpu, error.pid, error.tid] {
                memo.out.int(number);
            }
            memo.out.int(error.ip);
            memo.out.int(error.time);
            memo.name(error.message);
            memo.out.int(unknown_mode);
            // A guest's process and CPU, which older handlers do not take.
            if signature.takes_more || signature.parameters.len() > 9 {
                memo.out.int(0);
                memo.out.int(0);
            }
        });
    }

    fn throttle(
        &mut self,
        handler: &'p str,
        side: &SideRecord<'_>,
        throttle: &Throttle,
        calls: &mut Vec<u8>,
    ) {
        self.call(handler, calls, |writer| {
            for number in [throttle.time, throttle.id, throttle.stream_id] {
                writer.memo.out.int(number);
            }
            for number in [cpu_of(side), side.pid, side.tid] {
                writer.memo.out.int(number);
            }
        });
    }
}

impl Worker for CallWriter<'_> {
    type Output = Vec<u8>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, calls: &mut Vec<u8>) {
        let event = &self.plan.events[sample.event.index];
        match (&event.call, &event.tracepoint) {
            (Some(Call::ProcessEvent), _) => self.call("process_event", calls, |writer| {
                writer.write_context(sample, event);
                writer.memo.out.discard();
                writer.write_sample_dict(sample);
            }),
            (Some(Call::Handler { name, takes_callchain, takes_sample }), Some(tracepoint)) => {
                self.call(name, calls, |writer| {
                    writer.memo.key(&tracepoint.name);
                    writer.write_context(sample, event);
                    writer.write_fields(sample, (event, tracepoint), false, *takes_callchain);
                    if *takes_sample {
                        writer.write_sample_dict(sample);
                    }
                });
            }
            (Some(Call::Unhandled { takes_sample }), Some(tracepoint)) => {
                self.call("trace_unhandled", calls, |writer| {
                    writer.memo.key(&tracepoint.name);
                    writer.write_context(sample, event);
                    writer.memo.out.begin();
                    writer.write_fields(sample, (event, tracepoint), true, true);
                    writer.memo.out.end_dict();
                    if *takes_sample {
                        writer.write_sample_dict(sample);
                    }
                });
            }
            _ => {}
        }
    }

    fn side_record(&mut self, side: &SideRecord<'_>, calls: &mut Vec<u8>) {
        match &side.record {
            Record::Switch(switch) => self.context_switch(side, switch, calls),
            Record::Throttle(throttle) => self.throttle("throttle", side, throttle, calls),
            Record::Unthrottle(throttle) => self.throttle("unthrottle", side, throttle, calls),
            Record::Other { kind: RecordKind::AUXTRACE_ERROR, body, .. } => {
                if let Some(error) = TraceError::parse(body) {
                    self.trace_error(&error, calls);
                }
            }
            _ => {}
        }
    }
}

fn cpu_of(side: &SideRecord<'_>) -> i32 {
    side.cpu.map_or(-1, u32::cast_signed)
}
