//! The IDs of recordings and of stacks. Data sets hold them, so what goes into them never changes.

use std::fs;
use std::path::PathBuf;

use perf_session::Recording;
use sha2::{Digest, Sha256};

use crate::Error;

const RECORDING_ID_BYTES: usize = 16;

/// SHA-256 over a list of values, each of which may be absent.
#[derive(Default)]
pub(crate) struct ContentHash(Sha256);

impl ContentHash {
    pub(crate) fn add(&mut self, value: Option<impl AsRef<[u8]>>) {
        let bytes = value.as_ref().map(AsRef::as_ref);
        self.0.update(bytes.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
        self.0.update(bytes.unwrap_or_default());
    }

    pub(crate) fn finish<const BYTES: usize>(self) -> [u8; BYTES] {
        let digest = self.0.finalize();
        std::array::from_fn(|position| digest[position])
    }

    fn into_recording_id(self) -> String {
        self.finish::<RECORDING_ID_BYTES>().map(|byte| format!("{byte:02x}")).concat()
    }
}

/// It is the same for every copy of a recording, whether that is compressed, archived, cut short or
/// read with filters. The files of a series differ in their first samples.
pub(crate) fn recording_id(recording: &Recording) -> String {
    if let Some(id) = recording.stored.as_ref().and_then(|stored| stored.recording_id.clone()) {
        return id;
    }
    let mut hash = ContentHash::default();
    hash.add(recording.metadata.features.hostname.as_ref());
    for id in recording.metadata.events.iter().flat_map(|event| &event.ids) {
        hash.add(Some(id.to_le_bytes()));
    }
    hash.add(recording.first_sample());
    hash.into_recording_id()
}

pub(crate) fn id_of_merged<'i>(ids: impl Iterator<Item = &'i str>) -> String {
    let mut hash = ContentHash::default();
    ids.for_each(|id| hash.add(Some(id)));
    hash.into_recording_id()
}

/// For the result of a query, which has nothing but its rows to be known by.
pub(crate) fn id_of_files(paths: &[PathBuf]) -> Result<String, Error> {
    let mut hash = ContentHash::default();
    for path in paths {
        hash.add(Some(
            fs::read(path).map_err(|source| Error::Open { path: path.clone(), source })?,
        ));
    }
    Ok(hash.into_recording_id())
}
