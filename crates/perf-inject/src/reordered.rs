//! A temporary recording, for a pass that rewrites samples in the order of their times.

use std::fs::File;

use perf_session::Session;
use perfdata_format::{FeatureId, Metadata, RecordKind, Writer};

use crate::error::Error;
use crate::input::Input;
use crate::options::Options;

/// Beyond every type of record that perf has defined.
const KINDS_END: u32 = 128;
/// These describe the form of the input, which the new recording does not share.
const FRAMING: [RecordKind; 7] = [
    RecordKind::HEADER_ATTR,
    RecordKind::HEADER_EVENT_TYPE,
    RecordKind::HEADER_TRACING_DATA,
    RecordKind::HEADER_FEATURE,
    RecordKind::COMPRESSED,
    RecordKind::COMPRESSED2,
    RecordKind::FINISHED_ROUND,
];

/// A session with all of the input's records, and the empty recording that `metadata` describes.
pub(crate) fn start(
    input: &Input,
    mut metadata: Metadata,
    options: &Options,
) -> Result<(Session, Writer<File>), Error> {
    if metadata.feature_ids().contains(&FeatureId::AUXTRACE) {
        return Err(Error::HardwareTrace);
    }
    metadata.features.compression = None;
    metadata.features.directory_format = None;
    let mut session = input.session(options)?;
    let kinds = (1..KINDS_END).map(RecordKind);
    session.options_mut().side_records = kinds.filter(|kind| !FRAMING.contains(kind)).collect();
    let file = tempfile::tempfile().map_err(Error::Temporary)?;
    Ok((session, Writer::file(file, metadata).map_err(Error::Temporary)?))
}
