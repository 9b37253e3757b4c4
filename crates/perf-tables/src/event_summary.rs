//! What a data set keeps of an event, which is all that its views need.

use perf_session::{BatchSample, Event};
use perfdata_format::{AttrFlags, SampleType};

/// The units that are no field's name.
pub(crate) const NANOSECONDS: &str = "nanoseconds";
pub(crate) const EVENTS: &str = "events";

/// The columns that only some events fill, and the sample's fields that they come from.
pub(crate) const OPTIONAL_COLUMNS: [(&str, SampleType); 6] = [
    ("time_ns", SampleType::TIME),
    ("cpu", SampleType::CPU),
    ("frames", SampleType::CALLCHAIN),
    ("address", SampleType::ADDR),
    ("weight", SampleType::WEIGHT),
    ("cgroup", SampleType::CGROUP),
];

#[derive(Clone, Debug)]
pub(crate) struct EventSummary {
    pub(crate) name: String,
    pub(crate) unit: String,
    /// As `perf_event_open` took them.
    pub(crate) kind: u32,
    pub(crate) config: u64,
    /// Samples a second, if it was sampled so.
    pub(crate) frequency: Option<u64>,
    pub(crate) takes_every_hit: bool,
    /// Those of [`OPTIONAL_COLUMNS`].
    pub(crate) recorded: SampleType,
    /// Each with the name of the column that has it.
    pub(crate) fields: Vec<(String, String)>,
}

impl EventSummary {
    pub(crate) fn of(sample: &BatchSample<'_>, fields: Vec<(String, String)>) -> Self {
        let Event { name, attr, .. } = sample.event;
        let mut recorded = attr.sample_type;
        if recorded.contains(SampleType::WEIGHT_STRUCT) {
            recorded |= SampleType::WEIGHT;
        }
        Self {
            name: perf_session::printable_text(name.as_bytes()),
            unit: unit_of(sample.event).to_owned(),
            kind: attr.kind.0,
            config: attr.config,
            frequency: attr.flags.contains(AttrFlags::FREQ).then_some(attr.sample_period),
            takes_every_hit: sample.event.takes_every_hit(),
            recorded,
            fields,
        }
    }

    /// Leaves what is true of both, so that no value has to be made up. Stacks, times and cgroups
    /// can be left out of a single sample.
    pub(crate) fn merge(&mut self, other: &Self) {
        let optional = SampleType::CALLCHAIN | SampleType::TIME | SampleType::CGROUP;
        self.recorded =
            self.recorded & other.recorded | (self.recorded | other.recorded) & optional;
        self.frequency.take_if(|frequency| Some(*frequency) != other.frequency);
        self.takes_every_hit &= other.takes_every_hit;
        self.fields.retain(|field| other.fields.contains(field));
    }

    /// The field whose values its periods are, if they are one's.
    pub(crate) fn weight_field(&self) -> Option<&str> {
        Some(self.unit.as_str()).filter(|unit| ![NANOSECONDS, EVENTS].contains(unit))
    }
}

pub(crate) fn unit_of(event: &Event) -> &str {
    event.weight_field().unwrap_or(if event.counts_time() { NANOSECONDS } else { EVENTS })
}
