//! Finds the build IDs of the files that a recording maps.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use code_image::{BuildId, Image};
use foldhash::{HashMap, HashSet};
use perf_session::{Sample, Worker, printable_text};
use perfdata_format::{BuildIdEntry, CpuMode, Features, FileIdentity, Mmap, Record, RecordKind};

use crate::error::Error;
use crate::input::Input;
use crate::options::Options;

const KERNEL: &[u8] = b"[kernel.kallsyms]";
const VDSO: &[u8] = b"[vdso]";
/// The process number under which a table lists the files of the host.
pub(crate) const HOST: i32 = -1;

/// What the mappings of one name say.
#[derive(Default)]
struct MappedFile {
    cpu_mode: CpuMode,
    /// The build IDs that the kernel or perf gave.
    stated: BTreeSet<Vec<u8>>,
    /// Those that our recorder added, which are mere hashes for files that have no ID.
    added: BTreeSet<Vec<u8>>,
    /// The one that the header has for the name.
    listed: Option<BuildId>,
}

/// An entry for each mapped file whose ID can be told, in the order of their names.
pub(crate) fn collect(input: &Input, options: &Options) -> Result<Vec<BuildIdEntry>, Error> {
    let mut files = mapped_files(input)?;
    let features = input.reader()?.metadata().features.clone();
    for entry in features.build_ids.iter().flatten().filter(|entry| entry.pid == HOST) {
        if let Some(file) = files.get_mut(&entry.filename) {
            file.listed = BuildId::new(&entry.build_id);
        }
    }
    let is_from_here = is_from_this_system(&features);
    let entries = files.into_iter().filter_map(|(filename, file)| {
        let id = known_id(&filename, options).or_else(|| file.build_id(&filename, is_from_here))?;
        log::debug!("{id} {}", printable_text(&filename));
        let build_id = id.as_bytes().to_vec();
        Some(BuildIdEntry { build_id, cpu_mode: file.cpu_mode, filename, pid: HOST })
    });
    Ok(entries.collect())
}

pub(crate) fn known_id(name: &[u8], options: &Options) -> Option<BuildId> {
    let known = options.known_ids.iter().find(|(known, _)| known.as_os_str().as_bytes() == name);
    known.map(|(_, id)| *id)
}

/// A mapping's name, as a table has it. The kernel's goes on with that of its first symbol.
pub(crate) fn listed_name(mapped: &[u8]) -> &[u8] {
    if mapped.starts_with(KERNEL) { KERNEL } else { mapped }
}

fn mapped_files(input: &Input) -> Result<BTreeMap<Vec<u8>, MappedFile>, Error> {
    let mut reader = input.reader()?;
    let mut files = BTreeMap::<_, MappedFile>::new();
    // Damage is left for the copy to tell of.
    while let Ok(Some(block)) = reader.next_block() {
        for record in block.records().filter(|record| record.kind() != RecordKind::SAMPLE) {
            if let Ok(Record::Mmap(mmap)) = record.parse()
                && matches!(mmap.cpu_mode, CpuMode::USER | CpuMode::KERNEL)
                && !mmap.is_data
            {
                files.entry(listed_name(mmap.filename).to_vec()).or_default().add(&mmap);
            }
        }
    }
    Ok(files)
}

impl MappedFile {
    fn add(&mut self, mmap: &Mmap<'_>) {
        self.cpu_mode = mmap.cpu_mode;
        if let Some(FileIdentity::BuildId(id)) = mmap.identity {
            self.stated.insert(id.to_vec());
        }
        self.added.extend(mmap.added_id.map(<[u8]>::to_vec));
    }

    fn build_id(&self, name: &[u8], is_from_here: bool) -> Option<BuildId> {
        // A table has one ID for a name, which would be wrong for the other builds.
        if self.stated.union(&self.added).count() > 1 {
            return None;
        }
        if let Some(stated) = self.stated.first() {
            return BuildId::new(stated);
        }
        if self.listed.is_some() {
            return self.listed;
        }
        let present = match name {
            KERNEL if is_from_here => BuildId::of_running_kernel(),
            VDSO if is_from_here => {
                Image::from_bytes(symbolizer::running_vdso().ok()?).ok()?.build_id()
            }
            [b'/', ..] => BuildId::of_file(Path::new(OsStr::from_bytes(name))).ok()?,
            _ => None,
        };
        present.filter(|id| self.added.iter().all(|added| added == id.as_bytes()))
    }
}

fn is_from_this_system(features: &Features) -> bool {
    let agrees = |recorded: &Option<String>, setting: &str| {
        let present = fs::read_to_string(Path::new("/proc/sys/kernel").join(setting));
        present.is_ok_and(|present| recorded.as_deref() == Some(present.trim_end()))
    };
    agrees(&features.hostname, "hostname") && agrees(&features.os_release, "osrelease")
}

pub(crate) fn sampled_names(input: &Input, options: &Options) -> Result<HashSet<Vec<u8>>, Error> {
    let (_, workers) = input.session(options)?.run(SampledFiles::default, |()| Ok(()))?;
    Ok(workers.into_iter().flat_map(|worker| worker.names.into_values()).collect())
}

#[derive(Default)]
struct SampledFiles {
    names: HashMap<u32, Vec<u8>>,
}

impl Worker for SampledFiles {
    type Output = ();

    fn sample(&mut self, sample: &Sample<'_>, _output: &mut ()) {
        let branches = sample.fields.branch_stack.iter().flat_map(|stack| stack.iter());
        let branch_ends = branches.flat_map(|branch| [branch.from, branch.to]);
        let frames = (sample.frames().into_iter().flatten())
            .chain([sample.ip()])
            .chain(branch_ends.map(|address| sample.frame_at(address)));
        for location in frames.filter_map(|frame| sample.locate(frame)) {
            let dso = location.dso();
            self.names.entry(dso.id()).or_insert_with(|| dso.path().to_vec());
        }
    }
}
