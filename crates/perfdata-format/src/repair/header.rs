//! Supplies what perf needs of a header, and a killed perf did not write.

use tracepoint_format::{TracingData, TracingDataBuilder};

use super::{RepairError, RepairOptions};
use crate::{EventKind, FeatureId, Metadata, SampleType};

/// The fields that every tracepoint's data begins with.
const COMMON_FIELDS: &str = "\
    \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
    \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
    \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
    \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";
/// These describe ftrace's own buffers, which a recording does not hold. perf insists on them.
const PAGE_SIZE: u32 = 4096;
const HEADER_PAGE: &[u8] = b"\
    \tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
    \tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

/// The metadata for the copy, and the numbers of the tracepoints that it has only stand-ins for.
pub(super) fn complete(
    found: &Metadata,
    options: &RepairOptions,
) -> Result<(Metadata, Vec<u64>), RepairError> {
    if found.events.is_empty() {
        return Err(RepairError::NoEvents);
    }
    let mut metadata = found.clone();
    let undescribed = describe_tracepoints(&mut metadata, options)?;
    let formats = parse(&metadata.features.tracing_data);
    for event in &mut metadata.events {
        event.name = Some(event.name_or_description(formats.as_ref()));
        if event.attr.sample_type.contains(SampleType::BRANCH_STACK) {
            metadata.features.other.entry(FeatureId::BRANCH_STACK).or_default();
        }
    }
    // perf 7.3 refuses a file with more CPUs online than available, which other recorders write.
    if let Some(count) = &mut metadata.features.cpu_count {
        count.available = count.available.max(count.online);
    }
    metadata.features.directory_format = None;
    metadata.features.auxtrace_index = None;
    Ok((metadata, undescribed))
}

/// perf refuses a whole file that has a tracepoint and no descriptions.
fn describe_tracepoints(
    metadata: &mut Metadata,
    options: &RepairOptions,
) -> Result<Vec<u64>, RepairError> {
    let tracepoints =
        metadata.events.iter().filter(|event| event.attr.kind == EventKind::TRACEPOINT);
    let mut numbers: Vec<u64> = tracepoints.map(|event| event.attr.config).collect();
    numbers.sort_unstable();
    numbers.dedup();
    let lacking = |data: &Option<Vec<u8>>| {
        let formats = parse(data);
        numbers
            .iter()
            .copied()
            .find(|&id| formats.as_ref().and_then(|formats| formats.format(id)).is_none())
    };
    let own = &mut metadata.features.tracing_data;
    if numbers.is_empty() || parse(own).is_some() {
        return Ok(Vec::new());
    }
    if options.tracing_data.is_some() {
        own.clone_from(&options.tracing_data);
        return lacking(own).map_or(Ok(Vec::new()), |id| Err(RepairError::OtherTracepoints(id)));
    }
    let mut builder = TracingDataBuilder::new(PAGE_SIZE);
    builder.header_page(HEADER_PAGE);
    for id in &numbers {
        let format = format!(
            "name: tracepoint_{id}\nID: {id}\nformat:\n{COMMON_FIELDS}\n\nprint fmt: \"\"\n"
        );
        builder.add_format("unknown", format.as_bytes());
    }
    *own = Some(builder.build());
    Ok(numbers)
}

fn parse(tracing_data: &Option<Vec<u8>>) -> Option<TracingData> {
    TracingData::parse(tracing_data.as_deref()?).ok()
}
