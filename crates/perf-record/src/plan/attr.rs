//! Fills in each event's attribute: how often to sample, and what a sample holds.

use event_spec::{CallGraph, Event, Rate};
use perfdata_format::{Attr, AttrFlags, BranchSampleType, EventKind, ReadFormat, SampleType};

use super::Plan;
use crate::{Error, InvalidOption, RegisterSet, Target, trace};
use event_targets::sampling::PlacedGroup;

/// `PERF_COUNT_SW_DUMMY` and `PERF_COUNT_SW_BPF_OUTPUT`, which have no count to take a rate from.
const UNCOUNTED: [u64; 2] = [9, 10];
/// `kernel.perf_event_max_stack` as the kernel sets it.
const USUAL_MAX_STACK: u32 = 127;

pub(super) fn configure(plan: &mut Plan) -> Result<(), Error> {
    if let Some(rate) = plan.options.rate {
        plan.options.rate = Some(within_limit(plan, rate)?);
    }
    let mut groups = std::mem::take(&mut plan.placed.groups);
    for group in &mut groups {
        for event in &mut group.events {
            set_common(plan, event);
            if group.is_always_on {
                event.attr.sample_period = 1;
            } else if event.trace_kind().is_some() {
                trace::planning::configure(plan, event);
            } else {
                set_rate(plan, event)?;
                set_contents(plan, event)?;
                crate::off_cpu::adjust(event);
            }
        }
        set_group(plan, group);
    }

    let stores_stacks = groups.iter().flat_map(|group| &group.events).any(|event| {
        let method = event.overrides.call_graph.unwrap_or(plan.options.call_graph);
        matches!(method, CallGraph::Dwarf { .. })
    });
    let tracker = groups.iter().position(|group| group.is_always_on).unwrap_or(0);
    set_tracking(plan, &mut groups[tracker].events[0].attr, stores_stacks);
    let events = groups.iter().flat_map(|group| &group.events);
    let for_traces: AttrFlags =
        events.map(|event| trace::planning::tracking_flags(plan, event)).collect();
    groups[tracker].events[0].attr.flags |= for_traces;
    set_identification(
        groups
            .iter_mut()
            .flat_map(|group| &mut group.events)
            .map(|event| &mut event.attr)
            .collect(),
    );
    plan.placed.groups = groups;
    Ok(())
}

fn set_common(plan: &Plan, event: &mut Event) {
    let (options, attr) = (&plan.options, &mut event.attr);
    attr.flags |= AttrFlags::SAMPLE_ID_ALL;
    attr.sample_type = SampleType::IP | SampleType::TID;
    attr.sample_type |= options.sample_fields & (SampleType::CPU | SampleType::IDENTIFIER);
    attr.sample_type.set(SampleType::TIME, event.overrides.time != Some(false));
    // A CPU's trace is matched with the records of that CPU.
    let traces_cpus = plan.trace_pages > 0 && !options.per_thread;
    if plan.watches_cpus() || options.cpus.is_some() || traces_cpus {
        attr.sample_type |= SampleType::CPU;
    }
    attr.read_format = ReadFormat::ID | options.read_fields;
    attr.read_format.set(ReadFormat::LOST, plan.placed.host.features.lost_counts);

    let by_default = !matches!(options.target, Target::Threads(_));
    let wanted = event.overrides.inherit.or(options.inherit).unwrap_or(by_default);
    attr.flags.set(AttrFlags::INHERIT, wanted && !plan.watches_cpus() && !options.per_thread);
    if let Some(clock) = plan.clock {
        attr.flags |= AttrFlags::USE_CLOCKID;
        attr.clockid = clock.0.as_raw();
    }
}

fn set_rate(plan: &Plan, event: &mut Event) -> Result<(), Error> {
    let attr = &mut event.attr;
    let uncounted = attr.kind == EventKind::SOFTWARE && UNCOUNTED.contains(&attr.config);
    let every_hit = matches!(attr.kind, EventKind::TRACEPOINT | EventKind::BREAKPOINT);
    let rate = match (event.overrides.rate, plan.options.rate) {
        _ if plan.options.no_samples => Rate::Period(0),
        (Some(own), _) => within_limit(plan, own)?,
        _ if uncounted => Rate::Period(1),
        (_, Some(rate)) => rate,
        _ if every_hit => Rate::Period(1),
        _ => event.usual_period.map_or_else(|| plan.default_rate(), Rate::Period),
    };
    let (Rate::Period(value) | Rate::Frequency(value)) = rate;
    attr.sample_period = value;
    if let Rate::Frequency(_) = rate {
        attr.flags |= AttrFlags::FREQ;
        attr.sample_type |= SampleType::PERIOD;
    }
    Ok(())
}

fn within_limit(plan: &Plan, rate: Rate) -> Result<Rate, Error> {
    let limit = plan.placed.host.max_sample_rate;
    match rate {
        Rate::Frequency(asked) if asked > limit => {
            if plan.options.strict_frequency {
                return Err(InvalidOption::FrequencyTooHigh { asked, limit }.into());
            }
            log::warn!(
                "{asked} Hz is above kernel.perf_event_max_sample_rate, so sampling at {limit} Hz"
            );
            Ok(Rate::Frequency(limit))
        }
        _ => Ok(rate),
    }
}

fn set_contents(plan: &Plan, event: &mut Event) -> Result<(), Error> {
    let (options, attr) = (&plan.options, &mut event.attr);
    attr.flags |= options.event_flags;
    attr.sample_type |= options.sample_fields - SampleType::TIME;
    if attr.kind == EventKind::TRACEPOINT {
        attr.sample_type |= SampleType::RAW | SampleType::CPU | SampleType::PERIOD;
    }
    // The kernel takes every hit of such an event, whatever its period, if samples state theirs.
    let counts_hits = !attr.is_clock()
        && matches!(attr.kind, EventKind::TRACEPOINT | EventKind::SOFTWARE | EventKind::BREAKPOINT);
    if counts_hits && !attr.flags.contains(AttrFlags::FREQ) && attr.sample_period > 1 {
        attr.sample_type -= SampleType::PERIOD;
    }
    if attr.sample_type.contains(SampleType::WEIGHT) && plan.placed.host.features.weight_struct {
        attr.sample_type ^= SampleType::WEIGHT | SampleType::WEIGHT_STRUCT;
    }
    attr.branch_sample_type = event.overrides.branches.unwrap_or(options.branches);
    attr.sample_regs_user = options.user_registers.0;
    attr.sample_regs_intr = options.interrupt_registers.0;
    set_call_graph(plan, event)?;

    let attr = &mut event.attr;
    attr.sample_type.set(SampleType::BRANCH_STACK, !attr.branch_sample_type.is_empty());
    attr.sample_type.set(SampleType::REGS_USER, attr.sample_regs_user != 0);
    attr.sample_type.set(SampleType::REGS_INTR, attr.sample_regs_intr != 0);
    Ok(())
}

fn set_call_graph(plan: &Plan, event: &mut Event) -> Result<(), Error> {
    let (attr, overrides) = (&mut event.attr, &event.overrides);
    match overrides.call_graph.unwrap_or(plan.options.call_graph) {
        CallGraph::FramePointers { max_frames } => {
            attr.sample_max_stack = max_frames.unwrap_or(0);
            if !attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER) {
                attr.sample_regs_user |= RegisterSet::for_frame_pointers().0;
            }
        }
        CallGraph::Unwind { .. } if attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER) => {}
        method @ (CallGraph::Dwarf { stack_size } | CallGraph::Unwind { stack_size }) => {
            attr.sample_type |= SampleType::STACK_USER;
            // Go's frame pointers lead from one stack to another, which a copy cannot.
            if matches!(method, CallGraph::Dwarf { .. }) || plan.options.no_runtime_stacks {
                attr.flags |= AttrFlags::EXCLUDE_CALLCHAIN_USER;
            }
            attr.sample_regs_user |= RegisterSet::all().0;
            attr.sample_stack_user = overrides.stack_size.unwrap_or(stack_size);
        }
        CallGraph::Lbr if attr.branch_sample_type.is_empty() => {
            attr.branch_sample_type = BranchSampleType::USER
                | BranchSampleType::CALL_STACK
                | BranchSampleType::NO_CYCLES
                | BranchSampleType::NO_FLAGS;
        }
        CallGraph::Lbr => {
            return Err(InvalidOption::BranchStackTaken.into());
        }
        _ => return Ok(()),
    }
    attr.sample_type |= SampleType::CALLCHAIN;
    attr.sample_max_stack = overrides.max_stack.unwrap_or(attr.sample_max_stack);
    let (asked, limit) = (attr.sample_max_stack, plan.placed.host.max_stack);
    if u32::from(asked) > limit {
        return Err(InvalidOption::ChainTooDeep { asked, limit }.into());
    }
    // Readers tell a cut chain by its length, and assume the usual limit where none is stated.
    if asked == 0 && limit != USUAL_MAX_STACK {
        attr.sample_max_stack = u16::try_from(limit).unwrap_or(u16::MAX);
    }
    Ok(())
}

/// Members are left enabled, as they count only while their leader does.
fn set_group(plan: &Plan, group: &mut PlacedGroup) {
    let Some((leader, members)) = group.events.split_first_mut() else { return };
    let starts_at_once = group.is_always_on || !plan.options.schedule.0.starts_disabled;
    let on_exec = plan.options.target == Target::Workload && starts_at_once;
    if group.is_on_whole_cpus {
        leader.attr.flags -= AttrFlags::INHERIT;
        leader.attr.flags.set(AttrFlags::DISABLED, !starts_at_once);
        leader.attr.sample_type |= SampleType::RAW;
        return;
    }
    leader.attr.flags |= AttrFlags::DISABLED;
    leader.attr.flags.set(AttrFlags::ENABLE_ON_EXEC, on_exec);

    if leader.sample_read {
        for member in &mut *members {
            member.attr.sample_period = 0;
            member.attr.flags -= AttrFlags::FREQ;
            member.attr.sample_type |= leader.attr.sample_type & SampleType::PERIOD;
            member.sample_read = true;
        }
    }
    let is_group = !members.is_empty();
    for event in group.events.iter_mut().filter(|event| event.sample_read) {
        event.attr.sample_type |= SampleType::READ;
        event.attr.read_format.set(ReadFormat::GROUP, is_group);
    }
    let cannot_inherit =
        |event: &Event| event.sample_read && event.attr.flags.contains(AttrFlags::INHERIT);
    if !plan.placed.host.features.inherited_reads && group.events.iter().any(cannot_inherit) {
        log::warn!("before Linux 6.12, events with :S cannot follow new threads and children");
        group.events.iter_mut().for_each(|event| event.attr.flags -= AttrFlags::INHERIT);
    }
}

fn set_tracking(plan: &Plan, attr: &mut Attr, stores_stacks: bool) {
    let (options, features) = (&plan.options, plan.placed.host.features);
    attr.flags |= AttrFlags::MMAP | AttrFlags::MMAP2 | AttrFlags::TASK;
    attr.flags |= AttrFlags::COMM | AttrFlags::COMM_EXEC | options.tracking_flags;
    attr.flags.set(AttrFlags::BUILD_ID, features.build_ids && !options.no_build_ids);
    let bpf_flags = AttrFlags::KSYMBOL | AttrFlags::BPF_EVENT;
    attr.flags.set(bpf_flags, features.bpf_events && !options.no_bpf_events);
    // perf's unwinder reads a program's tables through its data mappings.
    if stores_stacks {
        attr.flags |= AttrFlags::MMAP_DATA;
    }
}

/// Lets a reader tell the events' records apart. `ID` has a fixed place only if they share a layout.
fn set_identification(attrs: Vec<&mut Attr>) {
    let first = attrs[0].sample_type;
    let needed = attrs.len() > 1 || first.contains(SampleType::READ);
    let share_layout = attrs.iter().all(|attr| attr.sample_type == first);
    if share_layout && (!needed || first.contains(SampleType::IDENTIFIER)) {
        return;
    }
    let field = if share_layout { SampleType::ID } else { SampleType::IDENTIFIER };
    attrs.into_iter().for_each(|attr| attr.sample_type |= field);
}
