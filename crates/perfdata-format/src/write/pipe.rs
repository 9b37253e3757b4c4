//! The records that carry a pipe's metadata.

use std::io;

use crate::bytes::Encoder;
use crate::feature::common_attr_size;
use crate::header::{PIPE_HEADER_SIZE, Prefix};
use crate::record::{HEADER_SIZE, Header, UPDATE_NAME};
use crate::{FeatureId, Metadata, RecordKind};

/// The most that a `HEADER_FEATURE` record holds.
const MAX_FEATURE_SIZE: usize = u16::MAX as usize / 8 * 8 - HEADER_SIZE - 8;

pub(super) fn start(metadata: &Metadata, out: &mut Vec<u8>) -> io::Result<()> {
    let encoder = &mut Encoder::new(out, metadata.byte_order);
    Prefix::encode(encoder, PIPE_HEADER_SIZE);

    let attr_size = common_attr_size(&metadata.events);
    for event in &metadata.events {
        Header::frame(encoder, |body| {
            event.attr.encode(body, attr_size);
            event.ids.iter().for_each(|&id| body.u64(id));
            (RecordKind::HEADER_ATTR, 0)
        })?;
    }

    for (id, section) in metadata.feature_sections() {
        // These two have record types of their own.
        if id == FeatureId::TRACING_DATA || id == FeatureId::BUILD_ID {
            continue;
        }
        if id == FeatureId::CPU_TOPOLOGY && section.len() % 8 != 0 && lacks_dies(metadata) {
            log::debug!("perf would take padding for the rest of the CPU topology; it is left out");
            continue;
        }
        if section.len() > MAX_FEATURE_SIZE {
            log::debug!("the {id:?} section is too long for a pipe, and is left out");
            continue;
        }
        Header::frame(encoder, |body| {
            body.u64(id.0.into());
            padded(body, &section);
            (RecordKind::HEADER_FEATURE, 0)
        })?;
    }

    // perf takes a pipe's event names from these records, not from the feature.
    for event in &metadata.events {
        let (Some(name), Some(&id)) = (&event.name, event.ids.first()) else { continue };
        Header::frame(encoder, |body| {
            body.u64(UPDATE_NAME);
            body.u64(id);
            body.aligned_text(name.as_bytes(), 8);
            (RecordKind::EVENT_UPDATE, 0)
        })?;
    }

    if let Some(data) = &metadata.features.tracing_data {
        Header::frame(encoder, |body| {
            body.u32(data.len().next_multiple_of(8) as u32);
            body.u32(0);
            (RecordKind::HEADER_TRACING_DATA, 0)
        })?;
        padded(encoder, data);
    }

    for entry in metadata.features.build_ids.iter().flatten() {
        Header::frame(encoder, |body| (RecordKind::HEADER_BUILD_ID, entry.encode(body)))?;
    }
    Ok(())
}

/// The topology has grown twice, and only its size tells a reader which form it has.
fn lacks_dies(metadata: &Metadata) -> bool {
    metadata.features.cpu_topology.as_ref().is_some_and(|topology| topology.die_ids.is_empty())
}

fn padded(encoder: &mut Encoder<'_>, bytes: &[u8]) {
    encoder.bytes(bytes);
    encoder.zeros(bytes.len().next_multiple_of(8) - bytes.len());
}
