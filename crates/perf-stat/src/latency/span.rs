//! The time from one tracepoint to another.

use std::fmt::Write;

use event_spec::{Catalogue, Event, EventList};
use perf_session::{BatchSample, FieldValue, printable_text};
use tracefs::argument_fields;
use tracepoint_format::Format;

use super::LatencyError;

/// Starts whose ends come in another thread, and the fields that they are paired by.
const ACROSS_THREADS: [(&str, &str, &str); 3] = [
    ("sched:sched_wak", "sched:sched_switch", "pid=next_pid"),
    ("block:block_rq_", "block:block_rq_", "dev,sector"),
    ("block:block_io_", "block:block_io_", "dev,sector"),
];

#[derive(Debug)]
pub(super) struct Span {
    /// The start and then the end, unless that is the same.
    pub(super) events: Vec<Event>,
    /// The fields that a start and its end have equal, as each of the two names them. With none,
    /// they are paired in each thread.
    keys: Vec<[String; 2]>,
}

impl Span {
    pub(super) fn find(from: &str, to: &str, keys: &[String]) -> Result<Self, LatencyError> {
        let list = EventList::new(Catalogue::of_this_machine());
        let ends = [one_tracepoint(&list, from)?, one_tracepoint(&list, to)?];
        let key = |text: &String| -> Result<_, LatencyError> {
            let (at_start, at_end) = text.split_once('=').unwrap_or((text, text));
            let field = |event, name| field_of(list.catalogue(), event, name);
            Ok([field(&ends[0], at_start)?, field(&ends[1], at_end)?])
        };
        let keys = keys.iter().map(key).collect::<Result<_, _>>()?;
        let mut events = Vec::from(ends);
        events.dedup_by(|end, start| end.name == start.name && end.probe == start.probe);
        Ok(Self { events, keys })
    }

    pub(super) fn name(&self) -> String {
        printable_text(format!("{} -> {}", self.start().name, self.end().name).as_bytes())
    }

    /// Warns if what is recorded and how it is paired do not suit each other.
    pub(super) fn warn(&self, sees_whole_system: bool) {
        let is_ours = |(start, end, _): &&(&str, &str, &str)| {
            self.start().name.starts_with(start) && self.end().name.starts_with(end)
        };
        let is_own_doing = |event: &Event| {
            let system = event.tracepoint.as_ref().map_or("", |tracepoint| &tracepoint.system);
            !event.probe.is_empty() || system.ends_with("syscalls") || system.starts_with("probe_")
        };
        if self.keys.is_empty() {
            if let Some((.., keys)) = ACROSS_THREADS.iter().find(is_ours) {
                log::warn!(
                    "these tracepoints are hit by different threads, so pairs within a thread mean \
                     little; use `-a --pair-by {keys}`"
                );
            }
        } else if !sees_whole_system && !self.events.iter().all(is_own_doing) {
            log::warn!(
                "a hit is seen only while one of the target's threads runs, so a start may be paired \
                 with a later end than its own; -a sees them all"
            );
        }
    }

    pub(super) fn is_paired_by_fields(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Such as `dev=8 sector=4096`, in the start's names.
    pub(super) fn key(&self, sample: &BatchSample<'_>, is_end: bool) -> Option<String> {
        let mut key = String::new();
        for names in &self.keys {
            let (gap, name) = (if key.is_empty() { "" } else { " " }, &names[0]);
            let written = match sample.field(&names[usize::from(is_end)])? {
                FieldValue::Signed(number) => write!(key, "{gap}{name}={number}"),
                FieldValue::Unsigned(number) => write!(key, "{gap}{name}={number}"),
                FieldValue::Text(text) => write!(key, "{gap}{name}={}", printable_text(text)),
                FieldValue::Bytes(bytes) => write!(key, "{gap}{name}={bytes:?}"),
                FieldValue::Array(array) => {
                    write!(key, "{gap}{name}={:?}", Vec::from_iter(array.iter()))
                }
                _ => return None,
            };
            written.ok()?;
        }
        Some(key)
    }

    fn start(&self) -> &Event {
        &self.events[0]
    }

    fn end(&self) -> &Event {
        &self.events[self.events.len() - 1]
    }
}

/// A tracepoint may be given without its subsystem.
fn one_tracepoint(list: &EventList, text: &str) -> Result<Event, LatencyError> {
    let text = text.trim();
    let is_bare =
        !text.contains(':') && !list.catalogue().tracefs()?.matching("*", text)?.is_empty();
    let mut events =
        if is_bare { list.look_up(&format!("*:{text}"))? } else { list.look_up(text)? };
    if events.len() == 1 && events[0].tracepoint.is_some() {
        return Ok(events.remove(0));
    }
    Err(LatencyError::NotOneTracepoint(text.to_owned()))
}

/// The event's own spelling of the field `name`.
fn field_of(catalogue: &Catalogue, event: &Event, name: &str) -> Result<String, LatencyError> {
    let fields: Vec<String> = match (event.probe.first(), &event.tracepoint) {
        (None, Some(tracepoint)) => {
            let text = catalogue.tracefs()?.format(tracepoint)?;
            let format = Format::parse(&tracepoint.system, &text).ok();
            let names = format.iter().flat_map(Format::fields).map(|field| field.name().to_owned());
            names.filter(|name| !name.starts_with("common_")).collect()
        }
        (probe, _) => {
            let arguments = probe.iter().flat_map(|probe| argument_fields(&probe.arguments));
            arguments.filter_map(|(name, _)| Some(name?.to_owned())).collect()
        }
    };
    let name = name.trim();
    let exact = fields.iter().find(|field| *field == name);
    let found = exact.or_else(|| fields.iter().find(|field| field.eq_ignore_ascii_case(name)));
    let (event, field) = (event.name.clone(), name.to_owned());
    found.cloned().ok_or(LatencyError::NoSuchField { event, field, fields })
}
