//! The events that a trace is recorded with.

use event_spec::system_calls::{self, ENTRY, EXIT};
use event_spec::{CallGraph, Event, EventList, Rate};
use perf_record::Options;
use perf_session::Architecture;

use super::abi::{Abi, Abis, Width};
use super::call::FORGOTTEN_NUMBER;
use super::ebpf::{self, StringLimit};
use super::{CallSelection, Error};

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
    // Whatever rate the other events have, a pair needs every hit.
    (entry.overrides.rate, exit.overrides.rate) = (Some(Rate::Period(1)), Some(Rate::Period(1)));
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

fn filter(calls: &CallSelection, abi: &Abi) -> String {
    /// Takes in calls that are newer than the tables, too.
    const LAST_NUMBER: i64 = 1023;
    let name_of = |number| {
        if number == FORGOTTEN_NUMBER { Some("rt_sigreturn") } else { abi.name_of(number) }
    };
    let numbers =
        (FORGOTTEN_NUMBER..=LAST_NUMBER).filter(|&number| calls.has(name_of(number), abi));
    system_calls::filter(numbers.collect())
}
