//! Puts build IDs into the records of mappings.

use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use perfdata_format::{BuildIdEntry, FileIdentity, RawRecord, Record, RecordKind, Writer};

use crate::build_ids::listed_name;

/// What an `MMAP` record leaves unsaid, and an `MMAP2` record must say.
const PROT_READ_EXEC: u32 = 5;
const MAP_PRIVATE: u32 = 2;

#[derive(Default)]
pub(crate) struct Identities {
    /// By the names that a header's table has.
    ids: HashMap<Vec<u8>, Vec<u8>>,
    /// The programs and libraries whose mappings are left out.
    unused: HashSet<Vec<u8>>,
}

impl Identities {
    /// Leaves out the mappings of those files that are not among `sampled`, if that is given. A file
    /// that has no ID always stays, as it may be what announces a jitdump.
    pub(crate) fn new(files: Vec<BuildIdEntry>, sampled: Option<&HashSet<Vec<u8>>>) -> Self {
        let ids: HashMap<_, _> =
            files.into_iter().map(|file| (file.filename, file.build_id)).collect();
        let is_unused = |name: &&Vec<u8>| sampled.is_some_and(|sampled| !sampled.contains(*name));
        Self { unused: ids.keys().filter(is_unused).cloned().collect(), ids }
    }

    /// Writes what takes the place of `record`, if anything does, and says whether to keep that.
    pub(crate) fn rewrite(
        &self,
        record: RawRecord<'_>,
        out: &mut Writer<impl Write>,
    ) -> io::Result<bool> {
        if self.ids.is_empty() || !matches!(record.kind(), RecordKind::MMAP | RecordKind::MMAP2) {
            return Ok(true);
        }
        let Ok(Record::Mmap(mut mmap)) = record.parse() else { return Ok(true) };
        let name = listed_name(mmap.filename);
        let Some(id) = self.ids.get(name).filter(|_| !mmap.is_data) else { return Ok(true) };
        if self.unused.contains(name) {
            return Ok(false);
        }
        if mmap.identity.is_none() {
            (mmap.prot, mmap.flags) = (PROT_READ_EXEC, MAP_PRIVATE);
        }
        (mmap.identity, mmap.added_id) = (Some(FileIdentity::BuildId(id)), None);
        let event = record.event().unwrap_or(0);
        out.write_event_record(event, &Record::Mmap(mmap), &record.sample_id())?;
        Ok(false)
    }
}
