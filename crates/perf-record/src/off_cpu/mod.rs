//! `--off-cpu`: the time for which threads were off the CPU, as samples.
//!
//! The kernel gives a stack when a thread leaves the CPU, a note when it is woken, and another when
//! it runs again. These pass through the unwinder's session, which orders them, and [`Waits`] makes
//! samples of the gaps. The two tracepoints are stored as the two events of [`Wait`]. A third may give
//! the stacks of wakers, which go into the samples of the waits that they end.

mod changes;
mod run_delay;
mod sleepers;
mod waits;
mod wakeups;
mod wakings;

use event_spec::{CallGraph, Event, Rate};
use perf_session::{Wait, Waker};
use perfdata_format::{Attr, AttrFlags, BranchSampleType, EventKind, SampleType};
use tracefs::Tracepoint;
use tracepoint_format::{Field, Format};

pub(crate) use self::changes::Decoder;
pub(crate) use self::sleepers::write_sleepers;
pub(crate) use self::waits::Waits;
pub(crate) use self::wakeups::WakeupPrograms;
use crate::{Error, InvalidOption, OffCpuObstacle, Plan};
use event_targets::sampling::PlacedGroup;

/// `PERF_COUNT_SW_CONTEXT_SWITCHES`, as which other tools can read the stored events.
const CONTEXT_SWITCHES: u64 = 3;
/// All that stored samples have, besides a period and a stack.
const COMMON_FIELDS: SampleType = (SampleType::IDENTIFIER.union(SampleType::ID))
    .union(SampleType::IP)
    .union(SampleType::TID)
    .union(SampleType::TIME)
    .union(SampleType::CPU)
    .union(SampleType::CGROUP);

/// The events to add to a plan.
pub(crate) fn groups(plan: &Plan) -> Result<Vec<PlacedGroup>, Error> {
    check(plan)?;
    let stacks = match plan.options.call_graph {
        CallGraph::Dwarf { stack_size } => CallGraph::Unwind { stack_size },
        CallGraph::None | CallGraph::Lbr => "unwind".parse()?,
        method => method,
    };
    let cgroup = plan.placed.groups.first().and_then(|group| group.cgroup.clone());
    // A thread is woken by another, which may be in any cgroup.
    let parts = [
        (Wait::Blocked.event_name(), "sched_switch", stacks, cgroup.clone()),
        (Wait::Runnable.event_name(), "sched_wakeup", CallGraph::None, None),
    ];
    let wakers =
        plan.options.waker_stacks.then_some((Waker::EVENT_NAME, "sched_waking", stacks, cgroup));
    let group = |(stored_name, name, stacks, cgroup): (&str, &'static str, _, _)| {
        let mut event = Event::of_tracepoint(&tracepoint(plan, name)?, plan.catalogue())?;
        event.name = stored_name.to_owned();
        event.overrides.rate = Some(Rate::Period(1));
        event.overrides.call_graph = Some(stacks);
        event.overrides.branches = Some(BranchSampleType::empty());
        // A thread is woken while it is not running.
        let is_on_whole_cpus = wait_of(&event) == Some(Wait::Runnable);
        Ok(PlacedGroup {
            cgroup,
            is_on_whole_cpus,
            ..PlacedGroup::everywhere(event, &plan.placed.host)
        })
    };
    parts.into_iter().chain(wakers).map(group).collect()
}

fn tracepoint(plan: &Plan, name: &'static str) -> Result<Tracepoint, Error> {
    let found = plan.catalogue().tracefs()?.matching("sched", name)?.pop();
    found.ok_or_else(|| refuse(OffCpuObstacle::Lacking { tracepoint: name, field: None }))
}

fn field_of(
    plan: &Plan,
    tracepoint_name: &'static str,
    name: &'static str,
) -> Result<Field, Error> {
    let text = plan.catalogue().tracefs()?.format(&tracepoint(plan, tracepoint_name)?)?;
    let field = Format::parse("sched", &text).ok().and_then(|format| format.field(name).cloned());
    let lacking = OffCpuObstacle::Lacking { tracepoint: tracepoint_name, field: Some(name) };
    field.ok_or_else(|| refuse(lacking))
}

pub(crate) fn refuse(obstacle: OffCpuObstacle) -> Error {
    InvalidOption::OffCpu(obstacle).into()
}

/// Whether the wake-ups come from [`WakeupPrograms`], and not straight from their tracepoint.
fn has_programs(plan: &Plan) -> bool {
    plan.events().any(|event| wait_of(event).is_some() && event.is_bpf_output())
}

/// The event by which the programs learn that a thread is one of ours, if they need one.
pub(crate) fn departures(plan: &Plan) -> Option<Event> {
    let switches = plan.events().find(|event| wait_of(event) == Some(Wait::Blocked))?;
    let mut event = Event::default();
    event.name = "context-switches".to_owned();
    (event.attr.kind, event.attr.config) = (EventKind::SOFTWARE, CONTEXT_SWITCHES);
    event.attr.flags = switches.attr.flags & AttrFlags::INHERIT | AttrFlags::DISABLED;
    event.attr.sample_period = 1;
    (has_programs(plan) && !plan.watches_cpus()).then_some(event)
}

fn check(plan: &Plan) -> Result<(), Error> {
    let options = &plan.options;
    let is_taken = |event: &Event| wait_named(event).is_some() || event.name == Waker::EVENT_NAME;
    let obstacle = if !plan.placed.host.privileged && plan.placed.host.paranoid >= 0 {
        OffCpuObstacle::Unprivileged
    } else if options.cpus.is_some() || options.per_thread {
        OffCpuObstacle::SomeCpus
    } else if options.schedule.0.switches.len() > 1 || options.control.is_some() {
        OffCpuObstacle::Pauses
    } else if options.no_samples || plan.events().any(|event| event.overrides.time == Some(false)) {
        OffCpuObstacle::NoTimes
    } else if plan.events().any(is_taken) {
        OffCpuObstacle::NameTaken
    } else {
        return Ok(());
    };
    Err(refuse(obstacle))
}

/// What the event is stored as, if it is one of [`groups`].
pub(crate) fn wait_of(event: &Event) -> Option<Wait> {
    wait_named(event).filter(|_| is_of_scheduler(event))
}

/// Whether the event is the one of [`groups`] that gives the stacks of wakers.
pub(crate) fn is_of_wakers(event: &Event) -> bool {
    event.name == Waker::EVENT_NAME && is_of_scheduler(event)
}

fn is_of_scheduler(event: &Event) -> bool {
    event.tracepoint.as_ref().is_some_and(|tracepoint| tracepoint.system == "sched")
}

fn wait_named(event: &Event) -> Option<Wait> {
    [Wait::Blocked, Wait::Runnable].into_iter().find(|wait| wait.event_name() == event.name)
}

/// Undoes the settings that are meant for the user's own events.
pub(crate) fn adjust(event: &mut Event) {
    let wait = wait_of(event);
    if wait.is_none() && !is_of_wakers(event) {
        return;
    }
    let attr = &mut event.attr;
    attr.flags -= AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_USER;
    attr.flags.set(AttrFlags::CONTEXT_SWITCH, wait == Some(Wait::Blocked));
}

/// Turns the attribute of the wakers' tracepoint into that of an event with no samples.
pub(crate) fn stored_attr_of_wakers(attr: &mut Attr, deepest: u16) {
    let dummy = Event::dummy().attr;
    (attr.kind, attr.config) = (dummy.kind, dummy.config);
    attr.sample_type &= COMMON_FIELDS;
    (attr.sample_regs_user, attr.sample_regs_intr, attr.sample_max_stack) = (0, 0, deepest);
}

/// Turns the attribute of one of these tracepoints, as it would be stored, into that of a wait.
pub(crate) fn stored_attr(attr: &mut Attr, wait: Wait, deepest: u16) {
    (attr.kind, attr.config) = (EventKind::SOFTWARE, CONTEXT_SWITCHES);
    attr.sample_type =
        attr.sample_type & COMMON_FIELDS | SampleType::PERIOD | SampleType::CALLCHAIN;
    // The raw data says who woke the thread.
    attr.sample_type.set(SampleType::RAW, wait == Wait::Blocked);
    attr.flags -= AttrFlags::CONTEXT_SWITCH;
    (attr.sample_regs_user, attr.sample_regs_intr, attr.sample_max_stack) = (0, 0, deepest);
}
