//! Replaces a hardware trace with the samples that are decoded from it.

use perf_session::{Recording, Sample, SideRecord, TraceOptions, Worker};
use perfdata_format::{Metadata, RecordKind, SampleType};

use crate::error::Error;
use crate::input::Input;
use crate::options::Options;
use crate::reordered::{self, Rewritten};

/// The trace, and what only its decoder needs.
const OF_TRACE: [RecordKind; 6] = [
    RecordKind::AUXTRACE_INFO,
    RecordKind::AUXTRACE,
    RecordKind::AUXTRACE_ERROR,
    RecordKind::AUX,
    RecordKind::ITRACE_START,
    RecordKind::AUX_OUTPUT_HW_ID,
];
const SWITCHES: [RecordKind; 2] = [RecordKind::SWITCH, RecordKind::SWITCH_CPU_WIDE];

/// The same recording with samples for its trace, in a temporary file and in order of time.
pub(crate) fn replace(
    input: Input,
    trace: &TraceOptions,
    options: &Options,
) -> Result<Input, Error> {
    let mut session = input.decoding_session(trace, options)?;
    let recording = session.recording().clone();
    let mut decoded = recording.events.iter().filter(|event| event.is_decoded()).peekable();
    if decoded.peek().is_none() {
        if options.strip {
            return Err(Error::NothingDecoded);
        }
        log::warn!("it is copied as it is: {}", Error::NothingDecoded);
        return Ok(input);
    }
    let metadata = describe(&recording)?;
    let writer = reordered::start_from(&mut session, metadata.clone())?;
    // Samples without times come last, and perf forgets a thread's name and code at its exit.
    let is_timeless = decoded.any(|event| !event.attr.sample_type.contains(SampleType::TIME));
    let is_dropped = |kind: &RecordKind| {
        OF_TRACE.contains(kind)
            || options.strip && SWITCHES.contains(kind)
            || is_timeless && *kind == RecordKind::EXIT
    };
    session.options_mut().side_records.retain(|kind| !is_dropped(kind));
    reordered::write(session, || Copier { metadata: &metadata, strips: options.strip }, writer)
}

/// The header of the new recording, in which the decoded events are like any other.
fn describe(recording: &Recording) -> Result<Metadata, Error> {
    let mut metadata = recording.metadata.clone();
    metadata.features.auxtrace_index = None;
    let recorded_ids = metadata.events.iter().flat_map(|event| &event.ids);
    let mut last_id = recorded_ids.max().copied().unwrap_or(0);
    for (event, known) in metadata.events.iter_mut().zip(&recording.events) {
        // Only this field is in the same place in all records.
        if !event.attr.sample_type.contains(SampleType::IDENTIFIER) {
            return Err(Error::NoIdentifiers);
        }
        if known.is_decoded() {
            // What the decoder puts there means nothing to another reader.
            event.attr.sample_type -= SampleType::AUX;
            last_id = last_id.wrapping_add(1);
            event.ids = vec![last_id];
        }
    }
    Ok(metadata)
}

struct Copier<'a> {
    /// That of the new recording.
    metadata: &'a Metadata,
    strips: bool,
}

impl Worker for Copier<'_> {
    type Output = Rewritten;

    fn sample(&mut self, sample: &Sample<'_>, out: &mut Rewritten) {
        let (event, mut fields) = (&self.metadata.events[sample.event.index], *sample.fields);
        if sample.event.is_decoded() {
            fields.id = event.ids.first().copied();
        } else if self.strips {
            return;
        }
        out.add_sample(&fields, &event.attr, self.metadata.byte_order);
    }

    fn side_record(&mut self, record: &SideRecord<'_>, out: &mut Rewritten) {
        out.add_record(record);
    }
}
