//! A temporary recording, for a pass that rewrites samples in the order of their times.

use std::fs::File;
use std::io;

use perf_session::{Session, SideRecord, Worker};
use perfdata_format::{Attr, ByteOrder, FeatureId, Metadata, Record, RecordKind, Sample, Writer};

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
    metadata: Metadata,
    options: &Options,
) -> Result<(Session, Writer<File>), Error> {
    if metadata.feature_ids().contains(&FeatureId::AUXTRACE) {
        return Err(Error::HardwareTrace);
    }
    let mut session = input.session(options)?;
    let writer = start_from(&mut session, metadata)?;
    Ok((session, writer))
}

/// The same for a session that is open.
pub(crate) fn start_from(
    session: &mut Session,
    mut metadata: Metadata,
) -> Result<Writer<File>, Error> {
    metadata.features.compression = None;
    metadata.features.directory_format = None;
    let kinds = (1..KINDS_END).map(RecordKind);
    session.options_mut().side_records = kinds.filter(|kind| !FRAMING.contains(kind)).collect();
    let file = tempfile::tempfile().map_err(Error::Temporary)?;
    Writer::file(file, metadata).map_err(Error::Temporary)
}

/// Fills the recording with what the workers make of the session's records.
pub(crate) fn write<W: Worker<Output = Rewritten>>(
    session: Session,
    new_worker: impl FnMut() -> W,
    mut writer: Writer<File>,
) -> Result<Input, Error> {
    let commit = |rewritten: &mut Rewritten| {
        rewritten.error.take().map_or(Ok(()), Err)?;
        writer.write_bytes(&rewritten.records)?;
        rewritten.records.clear();
        // The records are in order by now, so a round may end anywhere.
        writer.write_record(&Record::FinishedRound)
    };
    session.run(new_worker, commit).map_err(|error| match error {
        perf_session::Error::Output(cause) => Error::Temporary(cause),
        error => error.into(),
    })?;
    Ok(Input::File(writer.finish().map_err(Error::Temporary)?))
}

/// What a worker has made of a batch.
#[derive(Default)]
pub(crate) struct Rewritten {
    records: Vec<u8>,
    error: Option<io::Error>,
}

impl Rewritten {
    pub(crate) fn add_sample(&mut self, fields: &Sample<'_>, attr: &Attr, order: ByteOrder) {
        if let Err(error) = fields.write_to(&mut self.records, attr, order) {
            self.error.get_or_insert(error);
        }
    }

    pub(crate) fn add_record(&mut self, record: &SideRecord<'_>) {
        self.records.extend_from_slice(record.bytes);
    }
}
