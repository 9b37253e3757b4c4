//! Writes the files of sampled functions, and puts their mappings among a recording's records.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use code_image::JitDump;
use foldhash::HashMap;
use perfdata_format::{
    Attr, AttrFlags, BuildIdEntry, CpuMode, FileIdentity, JitRole, Metadata, Mmap, RawRecord,
    Record, RecordKind, RuntimeFunction, SampleId, SampleType, Writer,
};
use symbolizer::{RecordedSystem, Symbolizer};

use super::elf::{self, BuildIdBytes, TEXT_OFFSET};
use super::functions::{DumpContents, Function};
use super::survey::{Announcement, Survey};
use crate::build_ids::HOST;
use crate::error::Error;
use crate::input::Input;
use crate::options::Options;

const CLOCK_MONOTONIC: i32 = 1;
const PROT_READ_EXEC: u32 = 5;
const MAP_PRIVATE: u32 = 2;

#[derive(Default)]
pub(crate) struct JitMappings {
    /// Those that are yet to be written, in order of time.
    pending: VecDeque<Mapping>,
    /// The processes whose dumps were read, and when each announced its first.
    announced_at: HashMap<i32, u64>,
}

struct Mapping {
    file: Rc<FunctionFile>,
    pid: i32,
    start: u64,
    time: u64,
    event: usize,
    sample_id: SampleId,
}

struct FunctionFile {
    path: PathBuf,
    build_id: BuildIdBytes,
    mapped_size: u64,
}

impl JitMappings {
    /// Writes the files. A dump that cannot be read gets a warning, and its process stays as it is.
    pub(crate) fn prepare(input: &Input, options: &Options) -> Result<Self, Error> {
        let reader = input.reader()?;
        let symbolizer = symbolizer_for(reader.metadata(), options);
        let mut events = reader.metadata().events.iter();
        let is_monotonic = events.all(|event| has_monotonic_times(&event.attr));
        let survey = Survey::take(reader);
        let mut mappings = Self::default();
        for announcement in &survey.announcements {
            match symbolizer.read_jitdump(announcement.pid as u32, &announcement.path) {
                Ok(bytes) => mappings.add_dump(announcement, &bytes, &survey, is_monotonic)?,
                Err(problem) => log::warn!("a jitdump's code stays unnamed: {problem}"),
            }
        }
        mappings.pending.make_contiguous().sort_by_key(|mapping| mapping.time);
        Ok(mappings)
    }

    fn add_dump(
        &mut self,
        announcement: &Announcement,
        bytes: &[u8],
        survey: &Survey,
        is_monotonic: bool,
    ) -> Result<(), Error> {
        let Announcement { pid, ref path, event, sample_id } = *announcement;
        let Some(dump) = JitDump::parse(bytes) else {
            log::warn!("{path:?} is not a jitdump, so its code stays unnamed");
            return Ok(());
        };
        let contents = DumpContents::read(dump, bytes);
        if let Some(offset) = contents.damaged_at {
            log::warn!("{path:?} is damaged at byte {offset}, so some code is unnamed or misnamed");
        }
        let shares_clock = is_monotonic && !dump.has_cpu_timestamps;
        if !shares_clock {
            log::warn!(
                "reused JIT code may be misnamed, because {path:?} and the samples have different \
                 clocks; record with -k mono, and without JITDUMP_USE_ARCH_TIMESTAMP"
            );
        }
        let announced_at = sample_id.time.unwrap_or(0);
        self.announced_at.entry(pid).or_insert(announced_at);
        // The mappings that a process had before the recording began have the time zero.
        let earliest = announced_at.max(1);

        let mut files = HashMap::default();
        for placement in &contents.placements {
            let function = &contents.functions[placement.function];
            if function.size == 0 || !survey.touches(placement.start, function.size) {
                continue;
            }
            let file = match files.entry(placement.function) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(Rc::new(FunctionFile::write(function, dump, announcement)?))
                }
            };
            let time = if shares_clock { placement.time.max(earliest) } else { earliest };
            let (file, start) = (Rc::clone(file), placement.start);
            self.pending.push_back(Mapping { file, pid, start, time, event, sample_id });
        }
        log::debug!(
            "wrote {} of the {} functions in {path:?}",
            files.len(),
            contents.functions.len()
        );
        Ok(())
    }

    pub(crate) fn build_ids(&self) -> impl Iterator<Item = BuildIdEntry> {
        self.pending.iter().map(|mapping| BuildIdEntry {
            build_id: mapping.file.build_id.to_vec(),
            cpu_mode: CpuMode::USER,
            filename: mapping.file.path.as_os_str().as_bytes().to_vec(),
            pid: HOST,
        })
    }

    /// Writes the mappings that are no later than `record`. Each thus joins the round of the first
    /// record that may need it, so the rounds stay true and readers need not hold the whole file.
    pub(crate) fn write_due(
        &mut self,
        record: RawRecord<'_>,
        out: &mut Writer<impl Write>,
    ) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let untimed = if record.kind() == RecordKind::SAMPLE { u64::MAX } else { 0 };
        let now = record.time().unwrap_or(untimed);
        while let Some(mapping) = self.pending.pop_front_if(|mapping| mapping.time <= now) {
            mapping.write(out)?;
        }
        Ok(())
    }

    /// Whether `record` announces a dump that has been read, or maps the memory that its code is in.
    /// The kernel repeats such a mapping whenever its protection changes, which would hide functions.
    pub(crate) fn replaces(&self, record: RawRecord<'_>) -> bool {
        if !matches!(record.kind(), RecordKind::MMAP | RecordKind::MMAP2) {
            return false;
        }
        let Ok(Record::Mmap(mmap)) = record.parse() else { return false };
        let Some(&announced_at) = self.announced_at.get(&mmap.pid) else { return false };
        let is_program = matches!(mmap.identity, Some(FileIdentity::BuildId(_)))
            || RuntimeFunction::of_mapping(&mmap).is_some();
        JitRole::of_mapping(&mmap).is_some()
            && !is_program
            && !mmap.is_data
            && record.time().unwrap_or(0) >= announced_at
    }
}

impl Mapping {
    fn write(&self, out: &mut Writer<impl Write>) -> io::Result<()> {
        let mut mmap = Mmap::default();
        mmap.cpu_mode = CpuMode::USER;
        // The thread that announced the dump may have ended by now.
        (mmap.pid, mmap.tid) = (self.pid, self.pid);
        (mmap.addr, mmap.len, mmap.pgoff) = (self.start, self.file.mapped_size, TEXT_OFFSET);
        (mmap.prot, mmap.flags) = (PROT_READ_EXEC, MAP_PRIVATE);
        mmap.identity = Some(FileIdentity::BuildId(&self.file.build_id));
        mmap.filename = self.file.path.as_os_str().as_bytes();
        let mut sample_id = self.sample_id;
        (sample_id.pid, sample_id.tid) = (Some(self.pid), Some(self.pid));
        sample_id.time = Some(self.time);
        out.write_event_record(self.event, &Record::Mmap(mmap), &sample_id)
    }
}

impl FunctionFile {
    /// It goes beside the dump, as perf's does. That folder may have been a container's.
    fn write(function: &Function<'_>, dump: JitDump, source: &Announcement) -> Result<Self, Error> {
        let (contents, build_id) = elf::file_of(function, dump);
        let name = format!("jitted-{}-{}.so", source.pid, function.number);
        let path = replace_file(&source.path.with_file_name(&name), &contents)
            .or_else(|_| replace_file(Path::new(&name), &contents))
            .map_err(|source| Error::JitFile { path: name.into(), source })?;
        Ok(Self { path, build_id, mapped_size: function.mapped_size() })
    }
}

/// Gives the absolute path. An older file is unlinked and not written through, as it may be a link
/// that another user left in /tmp, or that perf made into its cache.
fn replace_file(path: &Path, contents: &[u8]) -> io::Result<PathBuf> {
    let mut file = File::create_new(path).or_else(|_| {
        // Any failure that matters is repeated by the next step.
        fs::remove_file(path).ok();
        File::create_new(path)
    })?;
    file.write_all(contents)?;
    std::path::absolute(path)
}

fn symbolizer_for(metadata: &Metadata, options: &Options) -> Symbolizer {
    let mut system = RecordedSystem::default();
    system.arch.clone_from(&metadata.features.arch);
    system.os_release.clone_from(&metadata.features.os_release);
    system.jit_folder = metadata.features.jit_folder();
    Symbolizer::new(options.symbols.clone(), system)
}

fn has_monotonic_times(attr: &Attr) -> bool {
    attr.flags.contains(AttrFlags::USE_CLOCKID)
        && attr.clockid == CLOCK_MONOTONIC
        && attr.sample_type.contains(SampleType::TIME)
}
