//! The events of several recordings as those of one.

use perfdata_format::{Attr, AttrFlags, Event, EventKind, Features, Metadata, SampleType};
use tracepoint_format::TracingDataBuilder;

use super::fields;
use crate::event_summary::{EventSummary, OPTIONAL_COLUMNS};

const PAGE_SIZE: u32 = 4096;

#[derive(Default)]
pub(super) struct Events(pub(super) Vec<EventSummary>);

impl Events {
    /// Gives its position. Events are one if they have the same name and unit.
    pub(super) fn add(&mut self, event: &EventSummary) -> usize {
        let position = self.position(&event.name, &event.unit).unwrap_or_else(|| {
            self.0.push(event.clone());
            self.0.len() - 1
        });
        self.0[position].merge(event);
        position
    }

    #[inline]
    pub(super) fn position(&self, name: &str, unit: &str) -> Option<usize> {
        self.0.iter().position(|event| event.name == name && event.unit == unit)
    }

    /// The header of a recording with these events.
    pub(super) fn metadata(&self, features: Features) -> Metadata {
        let mut metadata = Metadata::default();
        metadata.features = features;
        let mut tracepoints = TracingDataBuilder::new(PAGE_SIZE);
        for (position, event) in self.0.iter().enumerate() {
            let (id, mut attr) = (id_of(position), attr_of(event));
            // Each kernel has its own numbers for tracepoints.
            if attr.kind == EventKind::TRACEPOINT {
                attr.config = id;
                attr.sample_type |= SampleType::RAW;
                tracepoints.add_format("stored", fields::format(id, &event.fields).as_bytes());
            }
            metadata.events.push(Event::new(&event.name, attr, vec![id]));
        }
        metadata.features.tracing_data = Some(tracepoints.build());
        metadata
    }
}

pub(super) fn id_of(position: usize) -> u64 {
    position as u64 + 1
}

fn attr_of(event: &EventSummary) -> Attr {
    let mut attr = Attr::default();
    (attr.kind, attr.config) = (EventKind(event.kind), event.config);
    let optional: SampleType = OPTIONAL_COLUMNS.iter().map(|&(_, field)| field).collect();
    attr.sample_type = SampleType::IDENTIFIER | SampleType::IP | SampleType::TID;
    attr.sample_type |= SampleType::PERIOD | event.recorded & optional;
    // With a period in each sample, only a frequency says that hits were passed over.
    let is_sampled = attr.kind == EventKind::TRACEPOINT && !event.takes_every_hit;
    attr.flags.set(AttrFlags::FREQ, event.frequency.is_some() || is_sampled);
    attr.sample_period = event.frequency.unwrap_or(1);
    // A stack that reached its limit says so itself.
    attr.sample_max_stack = u16::MAX;
    attr
}
