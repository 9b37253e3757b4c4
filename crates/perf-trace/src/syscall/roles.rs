//! What each event of a recording is to a trace.

use event_spec::name_matches;
use event_spec::system_calls::{ENTRY, EXIT};
use perf_session::{Event, Recording};
use perfdata_format::{AttrFlags, EventKind, SampleType};

use super::faults::FaultKind;
use super::{Error, Trace, details};

const RUN_TIME: &str = "sched:sched_stat_runtime";
/// `PERF_COUNT_SW_PAGE_FAULTS_MIN` and `PERF_COUNT_SW_PAGE_FAULTS_MAJ`.
const MINOR_FAULTS: u64 = 5;
const MAJOR_FAULTS: u64 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Entry,
    Exit,
    Details,
    Fault(FaultKind),
    RunTime,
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
    // Ours come last, after any that the user has named too.
    let find = |name: &str| {
        let mut events = recording.events.iter().rev();
        events.find(|event| tracepoint_of(event, recording).as_deref() == Some(name))
    };
    let [entry, exit] = [ENTRY, EXIT].map(|name| find(name).filter(|_| !trace.no_calls));
    let run_time = find(RUN_TIME).filter(|_| trace.sum_run_times);
    if trace.sum_run_times && run_time.is_none() {
        return Err(Error::NoSuchEvent(RUN_TIME.to_owned()));
    }
    if !trace.no_calls && entry.or(exit).is_none() {
        return Err(Error::NotRecorded);
    }
    let is_sampled =
        |event: &Event| event.attr.flags.contains(AttrFlags::FREQ) || event.attr.sample_period != 1;
    if entry.into_iter().chain(exit).any(is_sampled) {
        return Err(Error::Sampled);
    }
    let role = |event: &Event| {
        let is = |found: Option<&Event>| found.is_some_and(|found| found.index == event.index);
        let is_chosen = (trace.other_events.as_ref())
            .is_none_or(|patterns| patterns.iter().any(|pattern| is_named(event, pattern)));
        if is(entry) {
            Role::Entry
        } else if is(exit) {
            Role::Exit
        } else if event.name == details::EVENT {
            Role::Details
        } else if is(run_time) {
            Role::RunTime
        } else if let Some(kind) = fault_kind(event).filter(|_| is_chosen) {
            Role::Fault(kind)
        } else if is_chosen && !trace.no_lines && !event.is_dummy() {
            Role::Other
        } else {
            Role::Ignored
        }
    };
    Ok(recording.events.iter().map(role).collect())
}

/// Faults that were recorded without their addresses are events like any other.
fn fault_kind(event: &Event) -> Option<FaultKind> {
    let has_addresses = event.attr.sample_type.contains(SampleType::ADDR);
    match (event.attr.kind, event.attr.config) {
        (EventKind::SOFTWARE, MINOR_FAULTS) if has_addresses => Some(FaultKind::Minor),
        (EventKind::SOFTWARE, MAJOR_FAULTS) if has_addresses => Some(FaultKind::Major),
        _ => None,
    }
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
