//! The events that a trace is recorded with.

use std::ops::RangeInclusive;

use event_spec::{CallGraph, Event, EventList};
use perf_record::Options;
use perf_session::Architecture;

use super::abi::{Abi, Abis, Width};
use super::call::FORGOTTEN_NUMBER;
use super::ebpf::{self, StringLimit};
use super::{CallSelection, Error};

pub(super) const ENTRY: &str = "raw_syscalls:sys_enter";
pub(super) const EXIT: &str = "raw_syscalls:sys_exit";

/// Adds the entries and exits of the chosen calls to a recording's events, which `options` are for.
///
/// With a `string_limit`, what the arguments point to is copied by an eBPF program. Where that cannot
/// be loaded, a warning is logged, and they are shown as addresses.
pub fn add_events(
    events: &mut EventList,
    options: &mut Options,
    calls: &CallSelection,
    string_limit: Option<StringLimit>,
) -> Result<(), Error> {
    let abis = Abis::of(Architecture::of_this_program());
    let abi = abis.get(Width::Native);
    calls.check(abi, Architecture::of_this_program())?;
    let [mut entry, mut exit] = [look_up(events, ENTRY)?, look_up(events, EXIT)?];
    if !calls.is_default() {
        entry.filter = Some(filter(calls, abi));
        exit.filter.clone_from(&entry.filter);
    }
    // A call's stack is taken once, and the messages of the eBPF program need none.
    exit.overrides.call_graph = Some(CallGraph::None);
    if let Some(limit) = string_limit {
        match ebpf::details_object(calls, &abis, limit, &entry, events.catalogue()) {
            Ok(object) => events.push_object(object),
            Err(cause) => log::warn!(
                "strings, structures and files are left out, as eBPF cannot be used: {cause}"
            ),
        }
    }
    events.push(entry);
    events.push(exit);
    events.set_call_graph(std::mem::take(&mut options.call_graph));
    Ok(())
}

fn look_up(events: &EventList, name: &str) -> Result<Event, Error> {
    events.look_up(name)?.pop().ok_or(Error::NotRecorded)
}

/// The kernel's filter for the calls, in ranges as its length is limited.
fn filter(calls: &CallSelection, abi: &Abi) -> String {
    let past_the_last = abi.calls().map(|(number, _)| number + 1).max().unwrap_or(0);
    let is_wanted = |&number: &i64| {
        let name =
            if number == FORGOTTEN_NUMBER { Some("rt_sigreturn") } else { abi.name_of(number) };
        calls.has(name, abi)
    };
    let mut ranges: Vec<RangeInclusive<i64>> = Vec::new();
    for number in (FORGOTTEN_NUMBER..=past_the_last).filter(is_wanted) {
        match ranges.last_mut().filter(|last| *last.end() == number - 1) {
            Some(last) => *last = *last.start()..=number,
            None => ranges.push(number..=number),
        }
    }
    let condition = |range: RangeInclusive<i64>| match range.into_inner() {
        (first, last) if last == past_the_last => format!("id>={first}"),
        (first, last) if first == last => format!("id=={first}"),
        (first, last) => format!("(id>={first}&&id<={last})"),
    };
    Vec::from_iter(ranges.into_iter().map(condition)).join("||")
}
