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

use std::collections::{HashSet, VecDeque};
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use perfdata_format::{
    AttrFlags, CpuMode, FileIdentity, Framer, Metadata, Mmap, RawRecord, Record, RecordKind, Sample,
};
use symbolizer::HeldFiles;

use crate::stages::{Closing, Records, Signal, Stage, TracePart};
use crate::{Plan, trace};
pub(crate) use copier::Copier;
pub(crate) use file::MappedFile;
pub(crate) use holder::Holder;
use jit::JitFiles;
pub(crate) use locate::mapped_image;
use touches::Touches;
pub(crate) use watcher::Watcher;

/// With more than this waiting for a hash, the recorder waits too.
const WAITING_LIMIT: usize = 256 << 20;

/// The stage that adds an ID to each mapping that the kernel gave none. A file may have to be hashed
/// for that, and until then all later records wait here. It reads no more of a file than its headers.
pub(crate) struct MappedFiles {
    framer: Framer,
    /// Absent if build IDs are not wanted.
    holder: Option<Arc<Holder>>,
    /// Absent without a cache.
    saving: Option<Saving>,
    /// A mapping that lacks its ID yet, and all that came after it.
    waiting: VecDeque<(Vec<u8>, Option<Arc<MappedFile>>)>,
    waiting_bytes: usize,
    /// The mappings of the preamble have been looked at while it was made.
    is_past_preamble: bool,
    jit_folder: Option<PathBuf>,
    next: Box<dyn Stage>,
}

/// What takes hold of files, which the stages after [`MappedFiles`] may need before that exists.
pub(crate) struct FileKeepers {
    /// Absent if build IDs are not wanted.
    holder: Option<Arc<Holder>>,
    copier: Option<Copier>,
}

impl FileKeepers {
    /// `reads_files` says whether the files are read while recording.
    pub(crate) fn new(plan: &Plan, copier: Option<Copier>, reads_files: bool) -> Self {
        let cache = copier.as_ref().map(|copier| copier.cache().clone());
        let new_holder = || Arc::new(Holder::new(plan, cache, reads_files));
        Self { holder: (!plan.options.no_build_ids).then(new_holder), copier }
    }

    /// Gives the means to close the files that are no longer needed.
    pub(crate) fn for_endless_recording(&self) -> Option<Arc<Holder>> {
        self.holder.clone().inspect(|holder| holder.take_few_snapshots())
    }

    pub(crate) fn held(&self) -> Option<Arc<dyn HeldFiles>> {
        Some(self.holder.clone()?)
    }
}

struct Saving {
    touches: Touches,
    copier: Copier,
    /// Present if files are copied whether or not they are sampled. It has those that have been.
    unsampled: Option<HashSet<PathBuf>>,
    /// Absent for the whole system, where every container's files would be kept, sampled or not.
    jit: Option<JitFiles>,
    traces_kernel: bool,
}

impl MappedFiles {
    pub(crate) fn new(
        plan: &Plan,
        metadata: &Metadata,
        FileKeepers { holder, copier }: FileKeepers,
        next: Box<dyn Stage>,
    ) -> Self {
        let saving = copier.map(|copier| Saving {
            touches: Touches::default(),
            copier,
            unsampled: plan.options.keeps_unsampled_files.then(HashSet::new),
            jit: (!plan.watches_cpus()).then(JitFiles::default),
            traces_kernel: trace::planning::traces(plan)
                .any(|event| !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL)),
        });
        Self {
            framer: Framer::new(metadata),
            holder,
            saving,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            is_past_preamble: false,
            jit_folder: metadata.features.jit_folder(),
            next,
        }
    }

    pub(crate) fn watcher(&self) -> Watcher {
        Watcher::new(self.holder.clone())
    }

    /// Spares the end of a live view the wait for copies of programs, which no file will need.
    pub(crate) fn abandon_copies(&mut self) {
        self.saving = None;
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

    /// Gives the place of each mapping that lacks an ID, with its file.
    fn examine(&mut self, records: Records<'_>) -> Vec<(Range<usize>, Arc<MappedFile>)> {
        let (mut unidentified, mut end) = (Vec::new(), 0);
        let mut sample = Sample::default();
        for record in records.iter() {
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
                    let file = holder.and_then(|holder| holder.hold(&mmap, record.time(), None));
                    saving.iter_mut().for_each(|saving| saving.follow(&mmap, file.as_ref()));
                    if !matches!(mmap.identity, Some(FileIdentity::BuildId(_))) {
                        unidentified.extend(file.map(|file| (start..end, file)));
                    }
                }
                _ => {}
            }
        }
        unidentified
    }

    fn send(&mut self, bytes: &[u8], unidentified: Option<Arc<MappedFile>>) -> io::Result<()> {
        if self.waiting.is_empty() && unidentified.is_none() {
            return self.next.records(Records { bytes, framer: &self.framer });
        }
        self.waiting_bytes += bytes.len();
        self.waiting.push_back((bytes.to_vec(), unidentified));
        self.release(self.waiting_bytes > WAITING_LIMIT)
    }

    /// Passes on what need wait no longer, or else waits for the hashes and passes on all.
    fn release(&mut self, waits: bool) -> io::Result<()> {
        let is_ready = |(_, file): &mut (_, Option<Arc<MappedFile>>)| {
            waits || file.as_ref().is_none_or(|file| file.known_id().is_some())
        };
        while let Some((records, file)) = self.waiting.pop_front_if(is_ready) {
            self.waiting_bytes -= records.len();
            let first = self.framer.records(&records).next();
            let identified = file.and_then(|file| with_id(first?, &file));
            let bytes = identified.as_ref().unwrap_or(&records);
            self.next.records(Records { bytes, framer: &self.framer })?;
        }
        Ok(())
    }
}

impl Stage for MappedFiles {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        let unidentified = if self.is_past_preamble { self.examine(records) } else { Vec::new() };
        let mut done = 0;
        for (place, file) in unidentified {
            self.send(&records.bytes[done..place.start], None)?;
            done = place.end;
            self.send(&records.bytes[place], Some(file))?;
        }
        self.send(&records.bytes[done..], None)
    }

    fn trace(&mut self, part: TracePart<'_>) -> io::Result<()> {
        if let Some(saving) = self.saving.as_mut().filter(|saving| saving.traces_kernel) {
            saving.copier.copy_kernel_symbols();
        }
        self.next.trace(part)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfPreamble => self.is_past_preamble = true,
            Signal::EndOfRound => {
                if let Some(Saving { touches, copier, .. }) = &mut self.saving {
                    touches.end_round(|file| copier.copy(file));
                }
                self.release(false)?;
                // The round goes on for as long as any of its records wait.
                if !self.waiting.is_empty() {
                    return Ok(());
                }
            }
            Signal::Rotate if !self.waiting.is_empty() => {
                self.release(true)?;
                self.next.signal(Signal::EndOfRound)?;
            }
            Signal::Installed | Signal::Flush | Signal::Rotate => {}
        }
        self.next.signal(signal)
    }

    /// It also waits for the copies. Their failure costs names but no samples, so it is a warning.
    fn finish(mut self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        self.release(true)?;
        self.next.finish(closing)?;
        let Some(Saving { copier, jit, .. }) = self.saving else { return Ok(()) };
        if let Some((jit, folder)) = jit.zip(self.jit_folder) {
            jit.store(&copier.cache().dir().join(folder));
        }
        copier.finish();
        Ok(())
    }
}

/// Some readers, such as AutoFDO's, refuse a record with an added ID, so code gets the standard form
/// where it can. The inode of shared data is still needed.
fn with_id(record: RawRecord<'_>, file: &MappedFile) -> Option<Vec<u8>> {
    let is_code = matches!(record.parse(), Ok(Record::Mmap(mmap)) if !mmap.is_data);
    let id = file.id().as_bytes();
    if file.has_own_id && is_code { record.with_build_id(id) } else { record.with_added_id(id) }
}

impl Saving {
    fn follow(&mut self, mmap: &Mmap<'_>, file: Option<&Arc<MappedFile>>) {
        match file {
            // It may not even have been a program.
            Some(file) if mmap.is_data && file.known_id() == Some(file::unknown_id()) => {}
            Some(file) => {
                self.touches.add(mmap.addr, mmap.len, file);
                let copied = self.unsampled.as_mut().filter(|_| !mmap.is_data);
                if copied.is_some_and(|copied| copied.insert(file.name.clone())) {
                    self.copier.copy(Arc::clone(file));
                }
            }
            None if !mmap.is_data => self.jit.iter_mut().for_each(|jit| jit.note(mmap)),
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
