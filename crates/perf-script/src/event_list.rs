//! `evlist`: the events of a recording.

use std::io::{self, Write};

use perf_session::{Event, Recording, printable};
use perfdata_format::{AttrFlags, Container, EventKind};

use crate::attr_text;

/// What [`write_event_list`] says of each event.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct EventListOptions {
    /// Its sampling frequency or period.
    pub frequency: bool,
    /// All of its settings.
    pub settings: bool,
    /// Its fields, if it is a tracepoint.
    pub trace_fields: bool,
    /// Its group: each is then one line, with nothing more.
    pub groups: bool,
}

/// Writes a line for each event, as `perf evlist` does.
pub fn write_event_list(
    recording: &Recording,
    options: EventListOptions,
    mut out: impl Write,
) -> io::Result<()> {
    // perf stops reading a pipe at its first feature, so it lists nothing for these.
    if matches!(recording.container, Container::Pipe { features_first: true, .. }) {
        log::warn!(
            "like perf, evlist lists no events of a pipe from perf 4. They are: {}",
            group_text(&recording.events)
        );
        return Ok(());
    }
    let mut line = |text: String| out.write_all(&[&*printable(text.as_bytes()), b"\n"].concat());
    let groups = recording.groups();
    for group in &groups {
        if options.groups {
            line(group_text(group))?;
        } else {
            group.iter().try_for_each(|event| line(event_text(event, recording, options)))?;
        }
    }
    if !options.trace_fields
        && recording.events.iter().any(|event| event.attr.kind == EventKind::TRACEPOINT)
    {
        line(
            "# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events".into(),
        )?;
    }
    // perf lists a pipe's events before their groups arrive.
    let is_pipe = matches!(recording.container, Container::Pipe { .. });
    if !options.groups && !is_pipe && groups.len() < recording.events.len() {
        line("# Tip: use 'perf evlist -g' to show group information".into())?;
    }
    Ok(())
}

/// `{first,second}`, or the name of an event that is alone.
pub(crate) fn group_text(group: &[Event]) -> String {
    let names = group.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(",");
    if group.len() > 1 { format!("{{{names}}}") } else { names }
}

fn event_text(event: &Event, recording: &Recording, options: EventListOptions) -> String {
    let mut details = Vec::new();
    if options.settings {
        details.extend(
            attr_text::settings(event).into_iter().map(|(name, value)| format!("{name}: {value}")),
        );
    } else if options.frequency {
        let name = if event.attr.flags.contains(AttrFlags::FREQ) {
            "sample_freq"
        } else {
            "sample_period"
        };
        details.push(format!("{name}={}", event.attr.sample_period));
    }
    if options.trace_fields {
        details.push(trace_fields(event, recording));
    }
    // perf lists a pipe's events as their attributes arrive, before their names do.
    let derived_name =
        event.attr.derived_name().filter(|_| matches!(recording.container, Container::Pipe { .. }));
    let name = derived_name.as_ref().unwrap_or(&event.name);
    if details.is_empty() { name.clone() } else { format!("{name}: {}", details.join(", ")) }
}

fn trace_fields(event: &Event, recording: &Recording) -> String {
    if event.attr.kind != EventKind::TRACEPOINT {
        return "(not a tracepoint)".into();
    }
    let format = recording.tracing_data.as_ref().and_then(|data| data.format(event.attr.config));
    let names = format.iter().flat_map(|format| format.fields()).map(|field| field.name());
    match names.filter(|name| !name.starts_with("common_")).collect::<Vec<_>>() {
        names if names.is_empty() => "(no trace field)".into(),
        names => format!("trace_fields: {}", names.join(",")),
    }
}
