//! What is known of a recording before its samples.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use bpf_metadata::types::MessageLayouts;
use perfdata_format::{Attr, AttrFlags, Container, EventKind, Metadata, SampleType};
use tracepoint_format::{Field, FieldValue, Format, Printer, TracingData};

use crate::RecordSource;
use crate::Stored;

/// The events, header and tracepoint descriptions of a recording.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recording {
    /// The header as it was stored.
    pub metadata: Metadata,
    /// The form that it came in.
    pub container: Container,
    /// When its file was last written, if it is one.
    pub modified: Option<SystemTime>,
    /// Its events, in the order of `metadata.events`.
    pub events: Vec<Event>,
    /// The descriptions of its tracepoints.
    pub tracing_data: Option<TracingData>,
    /// What else is known, if its samples are stored ones with made-up addresses.
    #[doc(hidden)]
    pub stored: Option<Arc<Stored>>,
    /// Whether its hardware trace is being decoded, or a warning has said why not.
    #[doc(hidden)]
    pub is_trace_handled: bool,
    pub(crate) first_sample: OnceLock<Vec<u8>>,
}

/// A recorded event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// Its position among the recording's events.
    pub index: usize,
    /// Its recorded name, or else one that describes it.
    pub name: String,
    /// How it was opened.
    pub attr: Attr,
    /// Whether its samples are made of a hardware trace.
    pub(crate) is_decoded: bool,
    pub(crate) format: Option<Format>,
    pub(crate) printer: Option<Printer>,
    pub(crate) messages: Option<MessageLayouts>,
    pub(crate) weight_field: Option<Field>,
    /// The field whose values its periods were when they were stored.
    pub(crate) stored_weight_field: Option<String>,
}

/// Why a thread is off the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wait {
    /// It sleeps until something wakes it.
    Blocked,
    /// It could run, and waits for a CPU.
    Runnable,
}

impl Wait {
    /// The time, far in the future, of a sample that stands for many short waits. It is perf's.
    pub const TIME_OF_SUMS: u64 = u64::MAX << 32;

    /// The name of the event whose samples have such time as their periods.
    pub fn event_name(self) -> &'static str {
        match self {
            Self::Blocked => "offcpu-time",
            Self::Runnable => "runnable-time",
        }
    }
}

/// `PERF_COUNT_HW_BRANCH_INSTRUCTIONS`.
const HARDWARE_BRANCHES: u64 = 4;

/// `PERF_COUNT_SW_DUMMY`.
const SOFTWARE_DUMMY: u64 = 9;

/// `PERF_COUNT_SW_PAGE_FAULTS`, and its minor and major halves.
const PAGE_FAULTS: [u64; 3] = [2, 5, 6];

impl Event {
    /// Whether the `addr` of its samples is an address in the program, which may have a name.
    pub fn addr_is_in_program(&self) -> bool {
        self.attr.kind == EventKind::SOFTWARE && PAGE_FAULTS.contains(&self.attr.config)
            || self.is_traced_branch()
    }

    /// Whether its samples are made of a hardware trace, and so have [details](crate::Sample::trace_details).
    pub fn is_decoded(&self) -> bool {
        self.is_decoded
    }

    /// Whether they are such branches, with their targets as `addr`.
    #[doc(hidden)]
    pub fn is_decoded_branch(&self) -> bool {
        self.is_decoded
            && (self.attr.kind, self.attr.config) == (EventKind::HARDWARE, HARDWARE_BRANCHES)
    }

    /// Whether its samples are every branch with its target, decoded now or by `inject`.
    #[doc(hidden)]
    pub fn is_traced_branch(&self) -> bool {
        let attr = &self.attr;
        (attr.kind, attr.config, attr.sample_period) == (EventKind::HARDWARE, HARDWARE_BRANCHES, 1)
            && attr.sample_type.contains(SampleType::ADDR)
            && !attr.flags.contains(AttrFlags::FREQ)
    }

    /// Whether the periods of its samples are nanoseconds.
    pub fn counts_time(&self) -> bool {
        self.attr.is_clock() || self.wait().is_some()
    }

    /// What its samples wait for, if their periods are time spent off the CPU.
    pub fn wait(&self) -> Option<Wait> {
        [Wait::Blocked, Wait::Runnable].into_iter().find(|wait| wait.event_name() == self.name)
    }

    /// The fields of a sample's raw data, without those that every tracepoint has.
    pub(crate) fn fields_in<'a>(
        &'a self,
        raw: Option<&'a [u8]>,
    ) -> impl Iterator<Item = (&'a str, FieldValue<'a>)> {
        let declared = self.format.iter().flat_map(|format| format.fields());
        declared
            .filter(|field| !field.name().starts_with("common_"))
            .filter_map(move |field| Some((field.name(), field.value(raw?)?)))
    }

    /// Whether it takes no samples, and only carries the records of mappings and threads.
    pub fn is_dummy(&self) -> bool {
        self.attr.kind == EventKind::SOFTWARE && self.attr.config == SOFTWARE_DUMMY
    }
}

impl Recording {
    pub(crate) fn is_pipe(&self) -> bool {
        matches!(self.container, Container::Pipe { .. })
    }

    /// The events in order, cut into the groups that were scheduled together. Most are alone.
    pub fn groups(&self) -> Vec<&[Event]> {
        let stored = self.metadata.features.groups.as_deref().unwrap_or_default();
        let is_member = |event: &Event| {
            stored.iter().any(|group| {
                (1..group.members as usize)
                    .contains(&event.index.wrapping_sub(group.leader as usize))
            })
        };
        self.events.chunk_by(|_, next| is_member(next)).collect()
    }

    /// A number in the `caps` folder of the CPU's PMU, or of the first that has it on a hybrid CPU.
    #[doc(hidden)]
    pub fn cpu_capability(&self, name: &str) -> Option<u32> {
        let features = &self.metadata.features;
        let of_hybrids = features.pmu_capabilities.iter().flatten().map(|pmu| &pmu.capabilities);
        let mut all = features.cpu_capabilities.iter().chain(of_hybrids).flatten();
        all.find(|capability| capability.name == name)?.value.trim().parse().ok()
    }

    /// The record of its first sample as stored, selected or not, once a session has read that far.
    #[doc(hidden)]
    pub fn first_sample(&self) -> Option<&[u8]> {
        self.first_sample.get().map(Vec::as_slice)
    }

    /// The time of day of a sample, if the header links the two clocks.
    pub fn time_of_day(&self, sample_time: u64) -> Option<SystemTime> {
        let clocks = self.metadata.features.clock_reference.as_ref()?;
        let since_epoch =
            clocks.wall_time.checked_add(sample_time)?.checked_sub(clocks.clock_time)?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(since_epoch))
    }

    /// This recording, with the events of an added source after its own.
    pub(crate) fn with_events_of(&self, added: Self) -> Self {
        let (mut metadata, mut events) = (self.metadata.clone(), self.events.clone());
        for mut event in added.events {
            event.index = events.len();
            // Its times are the recording's. JIT code is named by time only if all events agree on that.
            let clock = &self.events[0].attr;
            let has_clock = clock.flags.contains(AttrFlags::USE_CLOCKID);
            event.attr.flags.set(AttrFlags::USE_CLOCKID, has_clock);
            event.attr.clockid = clock.clockid;
            // Its IDs mean something in its own records alone, and may be those of recorded events.
            let ids = Vec::new();
            metadata.events.push(perfdata_format::Event::new(&event.name, event.attr.clone(), ids));
            events.push(event);
        }
        let tracing_data = metadata.features.tracing_data.as_deref();
        let tracing_data = tracing_data.and_then(|bytes| TracingData::parse(bytes).ok());
        let container = self.container.clone();
        Self {
            metadata,
            container,
            modified: self.modified,
            stored: self.stored.clone(),
            is_trace_handled: self.is_trace_handled,
            events,
            tracing_data,
            first_sample: OnceLock::new(),
        }
    }

    /// The same for the source that decodes its hardware trace.
    pub(crate) fn with_decoded_events(&self, source: &impl RecordSource) -> Self {
        let mut added = Self::new(source.metadata().clone(), source.container().clone());
        added.events.iter_mut().for_each(|event| event.is_decoded = true);
        Self { is_trace_handled: true, ..self.with_events_of(added) }
    }

    /// The same recording with other events, which are described anew.
    pub(crate) fn redescribed(&self, metadata: Metadata) -> Self {
        let described = Self::new(metadata, self.container.clone());
        Self { modified: self.modified, stored: self.stored.clone(), ..described }
    }

    pub(crate) fn new(metadata: Metadata, container: Container) -> Self {
        let tracing_data = metadata.features.tracing_data.as_deref().and_then(|bytes| {
            TracingData::parse(bytes)
                .inspect_err(|error| {
                    log::warn!("the recording's tracepoint descriptions are unreadable: {error}")
                })
                .ok()
        });
        if !agree_on_ids(&metadata) {
            log::warn!(
                "the recording's events are damaged: they disagree on where a sample names its \
                 event, so samples may be shown under the wrong one"
            );
        }
        let message_types = crate::bpf_messages::stored_types(&metadata.features);
        let events = (metadata.events.iter().enumerate())
            .map(|(index, event)| {
                let is_tracepoint = event.attr.kind == EventKind::TRACEPOINT;
                let descriptions = tracing_data.as_ref().filter(|_| is_tracepoint);
                let name = event.name_or_description(tracing_data.as_ref());
                Event {
                    index,
                    messages: message_types
                        .as_ref()
                        .and_then(|btf| MessageLayouts::from_btf(btf, &name)),
                    name,
                    attr: event.attr.clone(),
                    format: descriptions.and_then(|data| data.format(event.attr.config)).cloned(),
                    printer: descriptions.and_then(|data| data.printer(event.attr.config)),
                    is_decoded: false,
                    weight_field: None,
                    stored_weight_field: None,
                }
            })
            .collect();
        Self {
            metadata,
            container,
            modified: None,
            stored: None,
            is_trace_handled: false,
            events,
            tracing_data,
            first_sample: OnceLock::new(),
        }
    }
}

fn agree_on_ids(metadata: &Metadata) -> bool {
    use SampleType as Field;
    let mut places = metadata.events.iter().map(|event| match event.attr.sample_type {
        fields if fields.contains(Field::IDENTIFIER) => Some(0),
        fields => (fields.contains(Field::ID))
            .then(|| fields & (Field::IP | Field::TID | Field::TIME | Field::ADDR))
            .map(|before| before.bits().count_ones()),
    });
    places.next().is_none_or(|first| places.all(|place| place == first))
}
