//! The events of several recordings as those of one.

use foldhash::HashSet;
use perfdata_format::{Attr, AttrFlags, Event, EventKind, Features, Metadata, SampleType};
use tracepoint_format::TracingDataBuilder;

use super::fields;
use crate::event_summary::{EventSummary, OPTIONAL_COLUMNS};

const PAGE_SIZE: u32 = 4096;

#[derive(Default)]
pub(super) struct Events {
    pub(super) all: Vec<EventSummary>,
    /// Each name and unit that was added, with the position of its event.
    spellings: Vec<(String, String, usize)>,
    /// Whether `cycles` and `cycles:P` are two events. They are if one recording has both.
    minds_precision: bool,
}

impl Events {
    /// For these recordings' events.
    pub(super) fn of<'e>(recordings: impl Iterator<Item = &'e [EventSummary]> + Clone) -> Self {
        let has_twins = |events: &[EventSummary]| {
            let names = HashSet::from_iter(events.iter().map(|it| without_precision(&it.name)));
            names.len() < events.len()
        };
        let mut events =
            Self { minds_precision: recordings.clone().any(has_twins), ..Self::default() };
        recordings.flatten().for_each(|event| _ = events.add(event));
        events
    }

    /// Gives its position. Events are one if they have the same name and unit.
    pub(super) fn add(&mut self, event: &EventSummary) -> usize {
        let position = self.position(&event.name, &event.unit).unwrap_or_else(|| {
            let is_alike = |known: &EventSummary| {
                let is_same = without_precision(&known.name) == without_precision(&event.name);
                is_same && known.unit == event.unit && !self.minds_precision
            };
            let position = self.all.iter().position(is_alike).unwrap_or_else(|| {
                self.all.push(event.clone());
                self.all.len() - 1
            });
            self.spellings.push((event.name.clone(), event.unit.clone(), position));
            position
        });
        self.all[position].merge(event);
        position
    }

    #[inline]
    pub(super) fn position(&self, name: &str, unit: &str) -> Option<usize> {
        let spelling = self.spellings.iter().find(|known| known.0 == name && known.1 == unit);
        spelling.map(|&(.., position)| position)
    }

    /// The header of a recording with these events.
    pub(super) fn metadata(&self, features: Features) -> Metadata {
        let mut metadata = Metadata::default();
        metadata.features = features;
        let mut tracepoints = TracingDataBuilder::new(PAGE_SIZE);
        for (position, event) in self.all.iter().enumerate() {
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

/// `cycles:u` for `cycles:uP`. How exactly a sample is placed does not change what is counted.
fn without_precision(name: &str) -> String {
    let is_modifier = |letter| "ukhpPGHSDIWeb".contains(letter);
    let (base, modifiers) = name.split_at(name.rfind([':', '/']).map_or(name.len(), |at| at + 1));
    if !modifiers.chars().all(is_modifier) {
        return name.to_owned();
    }
    [base, &modifiers.replace(['p', 'P'], "")].concat().trim_end_matches(':').to_owned()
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
