//! What a recording says about itself.

use perfdata_format::{ClockReference, Compression, Event, FeatureId, Group, Metadata, SampleType};
use tracepoint_format::TracingDataBuilder;

use crate::tracking::Tracker;
use crate::{Clock, Error, Plan};
use event_targets::sampling::{Counters, describe_machine, describe_memory};

pub(crate) fn metadata(
    plan: &Plan,
    counters: &Counters,
    tracker: &Tracker,
) -> Result<Metadata, Error> {
    let mut metadata = Metadata::default();
    for (index, event) in plan.events().enumerate() {
        metadata.events.push(Event::new(&event.name, event.attr.clone(), counters.ids(index)));
    }
    metadata.events[plan.tracking_event()].ids.extend(tracker.ids());
    let features = &mut metadata.features;
    describe_machine(&plan.placed.host, plan.catalogue().pmus(), features);
    // A large machine has many thousands of memory blocks to list, which only these need.
    if plan.events().any(|event| event.attr.sample_type.contains(SampleType::DATA_SRC)) {
        describe_memory(&plan.placed.host.online_cpus, features);
    }
    features.version = Some(env!("CARGO_PKG_VERSION").to_owned());
    features.command_line = non_empty(plan.options.command_line.clone());
    features.compression = plan.options.compression.map(Compression::zstd);
    features.groups = non_empty(groups(plan));
    features.tracing_data = tracing_data(plan)?;
    if !plan.options.branches.is_empty() {
        features.other.insert(FeatureId::BRANCH_STACK, Vec::new());
    }
    if let Some(clock) = plan.clock {
        features.clock_resolution = Some(clock.resolution());
        features.clock_reference = Some(ClockReference {
            version: 1,
            clockid: clock.0.as_raw() as u32,
            wall_time: Clock::REALTIME.now(),
            clock_time: clock.now(),
        });
    }
    Ok(metadata)
}

fn groups(plan: &Plan) -> Vec<Group> {
    let (mut groups, mut leader) = (Vec::new(), 0);
    for group in &plan.placed.groups {
        let members = group.events.len() as u32;
        if members > 1 {
            let name = group.name.as_deref().unwrap_or("{anon_group}").to_owned();
            groups.push(Group { name, leader, members });
        }
        leader += members;
    }
    groups
}

fn tracing_data(plan: &Plan) -> Result<Option<Vec<u8>>, Error> {
    let mut tracepoints = plan.events().filter_map(|event| event.tracepoint.as_ref()).peekable();
    if tracepoints.peek().is_none() {
        return Ok(None);
    }
    let tracefs = plan.catalogue().tracefs()?;
    let shared = tracefs.shared_formats()?;
    let mut builder = TracingDataBuilder::new(plan.placed.host.page_size as u32);
    builder.header_page(&shared.header_page).header_event(&shared.header_event);
    builder.printk_formats(&shared.printk_formats);
    for tracepoint in tracepoints {
        builder.add_format(&tracepoint.system, &tracefs.format(tracepoint)?);
    }
    Ok(Some(builder.build()))
}

fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    Some(items).filter(|items| !items.is_empty())
}
