//! What each event of a recording is to a trace.

use event_spec::name_matches;
use event_spec::system_calls::{ENTRY, EXIT};
use perf_session::{Event, Recording};
use perfdata_format::{AttrFlags, EventKind, SampleType};

use super::{Error, Trace, details};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Entry,
    Exit,
    Details,
    Other,
    Ignored,
}

/// The role of each event, by its position.
pub(super) fn of_events(trace: &Trace, recording: &Recording) -> Result<Vec<Role>, Error> {
    let is_named = |event: &Event, pattern: &String| {
        let is_glob = pattern.contains(['*', '?', '[']);
        event.name.eq_ignore_ascii_case(pattern) || is_glob && name_matches(pattern, &event.name)
    };
    for pattern in trace.other_events.iter().flatten() {
        if !recording.events.iter().any(|event| is_named(event, pattern)) {
            return Err(Error::NoSuchEvent(pattern.clone()));
        }
    }
    let role = |event: &Event| {
        let is_chosen = (trace.other_events.as_ref())
            .is_none_or(|patterns| patterns.iter().any(|pattern| is_named(event, pattern)));
        match tracepoint_of(event, recording).as_deref() {
            Some(ENTRY) if !trace.no_calls => Role::Entry,
            Some(EXIT) if !trace.no_calls => Role::Exit,
            None if event.name == details::EVENT => Role::Details,
            _ if is_chosen && !trace.no_lines && !event.is_dummy() => Role::Other,
            _ => Role::Ignored,
        }
    };
    let roles: Vec<_> = recording.events.iter().map(role).collect();
    if !trace.no_calls && !roles.contains(&Role::Entry) && !roles.contains(&Role::Exit) {
        return Err(Error::NotRecorded);
    }
    Ok(roles)
}

pub(super) fn has_stacks(event: &Event) -> bool {
    event.attr.sample_type.intersects(SampleType::CALLCHAIN | SampleType::STACK_USER)
}

pub(super) fn has_monotonic_times(recording: &Recording) -> bool {
    recording.events.iter().all(|event| {
        let has_clock = event.attr.flags.contains(AttrFlags::USE_CLOCKID);
        has_clock && event.attr.clockid == nix::libc::CLOCK_MONOTONIC
    })
}

/// The kernel's name for it, as an event may have been given another.
fn tracepoint_of(event: &Event, recording: &Recording) -> Option<String> {
    let descriptions = recording.tracing_data.as_ref();
    let descriptions = descriptions.filter(|_| event.attr.kind == EventKind::TRACEPOINT)?;
    let format = descriptions.format(event.attr.config)?;
    Some(format!("{}:{}", format.system(), format.name()))
}
