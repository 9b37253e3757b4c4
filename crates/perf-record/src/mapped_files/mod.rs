//! Makes names outlive the program: identifies each mapped file, and keeps a copy of those that
//! samples touch.
//!
//! ```text
//! Watcher, woken for each mapping --+
//!                                   +--> Holder --> a thread that hashes and takes snapshots
//! MappedFiles, as records pass -----+
//!     '--> Touches --> Copier, a thread that fills the build-ID cache
//! ```

mod background;
mod copier;
mod file;
mod holder;
mod jit;
mod locate;
mod prepare;
mod touches;
mod watcher;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use perfdata_format::{CpuMode, FileIdentity, Framer, Metadata, Mmap, Record, RecordKind, Sample};
use symbolizer::HeldFiles;

use crate::Plan;
pub(crate) use copier::Copier;
pub(crate) use file::MappedFile;
use holder::Holder;
use jit::JitFiles;
pub(crate) use locate::mapped_image;
use touches::Touches;
pub(crate) use watcher::Watcher;

/// With more than this waiting for a hash, the recorder waits too.
const WAITING_LIMIT: usize = 256 << 20;

/// The draining thread's part, which reads no more of a file than its headers.
pub(crate) struct MappedFiles {
    framer: Framer,
    /// Absent if build IDs are not wanted.
    holder: Option<Arc<Holder>>,
    /// Absent without a cache.
    saving: Option<Saving>,
    /// A mapping that lacks its ID yet, and all that came after it.
    waiting: VecDeque<(Vec<u8>, Option<Arc<MappedFile>>)>,
    waiting_bytes: usize,
}

struct Saving {
    touches: Touches,
    copier: Copier,
    /// Absent for the whole system, where every container's files would be kept, sampled or not.
    jit: Option<JitFiles>,
}

impl MappedFiles {
    pub(crate) fn new(
        plan: &Plan,
        metadata: &Metadata,
        copier: Option<Copier>,
        unwinds: bool,
    ) -> Self {
        let cache = copier.as_ref().map(|copier| copier.cache().clone());
        let holder =
            (!plan.options.no_build_ids).then(|| Arc::new(Holder::new(plan, cache, unwinds)));
        let saving = copier.map(|copier| Saving {
            touches: Touches::default(),
            copier,
            jit: (!plan.watches_cpus()).then(JitFiles::default),
        });
        Self {
            framer: Framer::new(metadata),
            holder,
            saving,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
        }
    }

    pub(crate) fn watcher(&self) -> Watcher {
        Watcher::new(self.holder.clone())
    }

    pub(crate) fn held(&self) -> Option<Arc<dyn HeldFiles>> {
        Some(self.holder.clone()?)
    }

    /// Takes hold of a mapping's file. Without a time, the mapping is there now.
    pub(crate) fn hold(&self, mmap: &Mmap<'_>, time: Option<u64>) -> Option<Arc<MappedFile>> {
        self.holder.as_ref()?.hold(mmap, time, None)
    }

    /// Watches for samples in a mapping of `file`.
    pub(crate) fn follow(&mut self, mmap: &Mmap<'_>, file: Option<&Arc<MappedFile>>) {
        if let Some(saving) = &mut self.saving {
            saving.follow(mmap, file);
        }
    }

    /// Passes records on to `write`, with an ID in each mapping that the kernel gave none. A file
    /// may have to be hashed for that, and until then all later records wait here.
    pub(crate) fn pass(
        &mut self,
        records: &[u8],
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut unidentified, mut end) = (Vec::new(), 0);
        let mut sample = Sample::default();
        for record in self.framer.records(records) {
            let start = end;
            end += record.bytes().len();
            match (record.kind(), &mut self.saving) {
                (RecordKind::SAMPLE, Some(saving))
                    if self.holder.is_some() && record.parse_sample_into(&mut sample).is_ok() =>
                {
                    saving.note_sample(&sample);
                }
                (RecordKind::MMAP2, saving) => {
                    let Ok(Record::Mmap(mmap)) = record.parse() else { continue };
                    let holder = self.holder.as_ref();
                    let file = holder.and_then(|it| it.hold(&mmap, record.time(), None));
                    saving.iter_mut().for_each(|it| it.follow(&mmap, file.as_ref()));
                    if !matches!(mmap.identity, Some(FileIdentity::BuildId(_))) {
                        unidentified.extend(file.map(|file| (start..end, file)));
                    }
                }
                _ => {}
            }
        }

        let mut done = 0;
        for (place, file) in unidentified {
            self.send(&records[done..place.start], None, write)?;
            done = place.end;
            self.send(&records[place], Some(file), write)?;
        }
        self.send(&records[done..], None, write)
    }

    /// Starts to copy what the round's samples touched, and passes on what need wait no longer.
    /// Says whether that was all; only then may the file's round end. The last round waits.
    pub(crate) fn end_round(
        &mut self,
        is_last: bool,
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<bool> {
        if let Some(Saving { touches, copier, .. }) = &mut self.saving {
            touches.end_round(|file| copier.copy(file));
        }
        self.release(is_last, write)?;
        Ok(self.waiting.is_empty())
    }

    /// Waits for the copies. A failure costs names but no samples, so it is a warning.
    pub(crate) fn finish(self, jit_folder: Option<PathBuf>) {
        let Some(Saving { copier, jit, .. }) = self.saving else { return };
        if let Some((jit, folder)) = jit.zip(jit_folder) {
            jit.store(&copier.cache().dir().join(folder));
        }
        copier.finish();
    }

    fn send(
        &mut self,
        records: &[u8],
        unidentified: Option<Arc<MappedFile>>,
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.waiting.is_empty() && unidentified.is_none() {
            return write(records);
        }
        self.waiting_bytes += records.len();
        self.waiting.push_back((records.to_vec(), unidentified));
        self.release(self.waiting_bytes > WAITING_LIMIT, write)
    }

    fn release(
        &mut self,
        waits: bool,
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let is_ready = |(_, file): &mut (_, Option<Arc<MappedFile>>)| {
            waits || file.as_ref().is_none_or(|file| file.known_id().is_some())
        };
        while let Some((records, file)) = self.waiting.pop_front_if(is_ready) {
            self.waiting_bytes -= records.len();
            let first = self.framer.records(&records).next();
            let identified = file.and_then(|file| first?.with_added_id(file.id().as_bytes()));
            write(identified.as_ref().unwrap_or(&records))?;
        }
        Ok(())
    }
}

impl Saving {
    fn follow(&mut self, mmap: &Mmap<'_>, file: Option<&Arc<MappedFile>>) {
        match file {
            // It may not even have been a program.
            Some(file) if mmap.is_data && file.known_id() == Some(file::unknown_id()) => {}
            Some(file) => self.touches.add(mmap.addr, mmap.len, file),
            None if !mmap.is_data => {
                self.jit.iter_mut().for_each(|jit| jit.note(mmap.pid, mmap.filename))
            }
            None => {}
        }
    }

    fn note_sample(&mut self, sample: &Sample<'_>) {
        self.touches.note(sample);
        if sample.cpu_mode == CpuMode::KERNEL {
            self.copier.copy_kernel_symbols();
        }
    }
}
