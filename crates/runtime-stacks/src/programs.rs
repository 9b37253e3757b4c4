//! Recognises the files that hold a runtime, and counts how their samples fared.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use code_image::Image;
use foldhash::HashMap;
use perfdata_format::{FileIdentity, Mmap, RuntimeNote, RuntimeTrouble};

use crate::runtime::{Program, lock};
use crate::{announced, go, hotspot, python};

type Recogniser = fn(&Image) -> Option<Box<dyn Program>>;

const RECOGNISERS: [Recogniser; 4] =
    [python::recognise, hotspot::recognise, go::recognise, announced::recognise];

/// So many files are remembered as holding no runtime.
const MOST_ORDINARY_FILES: usize = 4096;

/// One build of a runtime.
pub(crate) struct RuntimeFile {
    pub(crate) program: Box<dyn Program>,
    /// The offset and the address of its first code.
    landmark: (u64, u64),
    /// Its samples, by what was amiss with them.
    outcomes: Mutex<BTreeMap<Option<RuntimeTrouble>, u64>>,
}

impl RuntimeFile {
    fn recognise(image: &Image) -> Option<Self> {
        let program = RECOGNISERS.iter().find_map(|recognise| recognise(image))?;
        let code = image.code_ranges().first().filter(|_| image.is_64_bit())?.start;
        Some(Self {
            program,
            landmark: (image.file_offset(code)?.0, code.0),
            outcomes: Mutex::default(),
        })
    }

    /// What to add to the file's addresses, if this is the mapping of its first code.
    pub(crate) fn bias(&self, mmap: &Mmap<'_>) -> Option<u64> {
        let (offset, address) = self.landmark;
        let distance = offset.checked_sub(mmap.pgoff).filter(|&distance| distance < mmap.len)?;
        Some(mmap.addr.wrapping_add(distance).wrapping_sub(address))
    }

    pub(crate) fn count(&self, outcome: Option<RuntimeTrouble>) {
        *lock(&self.outcomes).entry(outcome).or_default() += 1;
    }
}

#[derive(PartialEq, Eq, Hash)]
enum FileKey {
    Build(Vec<u8>),
    /// An inode may be used again, so its name counts too.
    Inode(u32, u32, u64, Vec<u8>),
}

/// The files that have been looked at.
#[derive(Default)]
pub(crate) struct Programs(Mutex<HashMap<FileKey, Option<Arc<RuntimeFile>>>>);

impl Programs {
    /// The runtime in a mapped file. `open` is called only for a file that is new.
    pub(crate) fn of_mapping(
        &self,
        mmap: &Mmap<'_>,
        open: impl FnOnce() -> Option<Image>,
    ) -> Option<Arc<RuntimeFile>> {
        let key = match mmap.identity? {
            FileIdentity::BuildId(id) => FileKey::Build(id.to_vec()),
            FileIdentity::Inode { major, minor, inode: inode @ 1.., .. } => {
                FileKey::Inode(major, minor, inode, mmap.filename.to_vec())
            }
            _ => return None,
        };
        if let Some(known) = lock(&self.0).get(&key) {
            return known.clone();
        }
        let file = RuntimeFile::recognise(&open()?).map(Arc::new);
        lock(&self.0).entry(key).or_insert(file).clone()
    }

    pub(crate) fn forget_unused(&self) {
        let mut files = lock(&self.0);
        let has_room = files.len() <= MOST_ORDINARY_FILES;
        files.retain(|_, file| file.as_ref().map_or(has_room, |file| Arc::strong_count(file) > 1));
    }

    /// One for each runtime and trouble, however many builds and processes had it.
    pub(crate) fn take_notes(&self) -> Vec<RuntimeNote> {
        let mut by_runtime = BTreeMap::<String, BTreeMap<_, u64>>::new();
        for file in lock(&self.0).values().flatten() {
            let sums = by_runtime.entry(file.program.name()).or_default();
            for (outcome, samples) in std::mem::take(&mut *lock(&file.outcomes)) {
                *sums.entry(outcome).or_default() += samples;
            }
        }
        let mut notes = Vec::new();
        for (runtime, sums) in by_runtime {
            let total = sums.values().sum();
            notes.extend(sums.into_iter().filter_map(|(outcome, samples)| {
                Some(RuntimeNote { trouble: outcome?, samples, total, runtime: runtime.clone() })
            }));
        }
        notes
    }
}
