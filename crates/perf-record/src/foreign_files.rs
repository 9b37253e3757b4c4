//! Mapped files that a reader would not find by their path, because that holds another file here
//! or none: those of a container, and those that were replaced. They go into the build-ID cache.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use code_image::BuildId;
use rustix::fs::{Mode, OFlags};
use tempfile::NamedTempFile;

use crate::jit_files::JitFiles;
use crate::{Options, Target};

/// Holds the files open while recording, as copying them then would cost samples.
#[derive(Debug, Default)]
pub(crate) struct ForeignFiles {
    cache: Option<PathBuf>,
    /// The targets' root folders, for their children that end before we hear of them. A root keeps
    /// its mounts only while its namespace is held too.
    roots: Vec<(OwnedFd, File)>,
    settled: HashSet<BuildId>,
    held: Vec<(BuildId, PathBuf, OwnedFd)>,
    jit: JitFiles,
}

impl ForeignFiles {
    pub(crate) fn new(options: &Options) -> Self {
        let ids = match &options.target {
            // Every container on the machine would be copied, sampled or not.
            Target::System => return Self::default(),
            Target::Workload => &[][..],
            Target::Processes(ids) | Target::Threads(ids) => ids,
        };
        let root = |id| {
            Some((
                hold(format!("/proc/{id}/root"))?,
                File::open(format!("/proc/{id}/ns/mnt")).ok()?,
            ))
        };
        let roots = ids.iter().filter_map(root).collect();
        Self { cache: options.build_id_dir.clone(), roots, ..Self::default() }
    }

    /// Takes note of an `MMAP2` record from the kernel.
    pub(crate) fn note_record(&mut self, record: &[u8]) -> Option<()> {
        const HAS_BUILD_ID: u16 = 1 << 14;
        const PROT_EXEC: u32 = 4;
        let field = |at: usize| record.get(at..);
        let name = field(72)?.split(|&byte| byte == 0).next()?;
        if u16::from_ne_bytes(*field(4)?.first_chunk()?) & HAS_BUILD_ID == 0 {
            if u32::from_ne_bytes(*field(64)?.first_chunk()?) & PROT_EXEC != 0 {
                self.note_other_code(i32::from_ne_bytes(*field(8)?.first_chunk()?), name);
            }
            return None;
        }
        let tid = i32::from_ne_bytes(*field(12)?.first_chunk()?);
        let address = u64::from_ne_bytes(*field(16)?.first_chunk()?);
        let length = u64::from_ne_bytes(*field(24)?.first_chunk()?);
        let id = BuildId::new(field(44)?.get(..usize::from(*record.get(40)?))?)?;
        self.note(tid, address, length, name, id);
        Some(())
    }

    /// Takes note that a process has mapped code that has no build ID.
    pub(crate) fn note_other_code(&mut self, pid: i32, name: &[u8]) {
        if self.cache.is_some() {
            self.jit.note(pid, name);
        }
    }

    /// Takes note that a thread has mapped the build `id` under `name`.
    pub(crate) fn note(&mut self, tid: i32, address: u64, length: u64, name: &[u8], id: BuildId) {
        if self.cache.is_none() || self.settled.contains(&id) {
            return;
        }
        let is_the_build = |path: &Path| BuildId::of_file(path).is_ok_and(|it| it == Some(id));
        let name = Path::new(OsStr::from_bytes(name));
        if !is_the_build(name) {
            let relative: PathBuf =
                name.components().filter(|it| matches!(it, Component::Normal(_))).collect();
            let mapped = format!("/proc/{tid}/map_files/{address:x}-{:x}", address + length);
            let roots = [format!("/proc/{tid}/root").into()].into_iter();
            let roots = roots.chain(self.roots.iter().map(|(root, _)| path_of(root)));
            let paths = [mapped.into()].into_iter().chain(roots.map(|root| root.join(&relative)));
            let Some(file) = paths.filter_map(hold).find(|file| is_the_build(&path_of(file)))
            else {
                return;
            };
            self.held.push((id, relative, file));
        }
        self.settled.insert(id);
    }

    /// Copies the files. A failure costs names but no samples, so it is a warning.
    pub(crate) fn store(self, jit_folder: Option<PathBuf>) {
        let Some(cache) = self.cache else { return };
        if let Some(folder) = jit_folder {
            self.jit.store(&cache.join(folder));
        }
        for (id, name, file) in self.held {
            if let Err(error) = store(&cache, id, &name, &path_of(&file)) {
                log::warn!(
                    "cannot copy /{} into {}: {error}; its samples will have no names unless you \
                     choose another cache with --buildid-dir",
                    name.display(),
                    cache.display()
                );
            }
        }
    }
}

/// Opens without reading, which is harmless even for a FIFO or a device.
pub(crate) fn hold(path: impl AsRef<Path>) -> Option<OwnedFd> {
    rustix::fs::open(path.as_ref(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()
}

pub(crate) fn path_of(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// perf's layout is `NAME/ID/elf`, with a link to that folder at `.build-id/I/D`.
fn store(cache: &Path, id: BuildId, name: &Path, source: &Path) -> io::Result<()> {
    let hex = id.to_string();
    let links = cache.join(".build-id").join(&hex[..2]);
    let link = links.join(&hex[2..]);
    if BuildId::of_file(&link.join("elf")).is_ok_and(|found| found == Some(id)) {
        return Ok(());
    }
    let entry = name.join(&hex);
    let folder = cache.join(&entry);
    fs::create_dir_all(&folder)?;
    fs::create_dir_all(&links)?;

    // Both steps end in a rename, so that other runs see all or nothing.
    let mut copy = NamedTempFile::new_in(&folder)?;
    io::copy(&mut File::open(source)?, copy.as_file_mut())?;
    copy.persist(folder.join("elf"))?;
    let target = Path::new("../..").join(entry);
    let make_link = |path: &Path| std::os::unix::fs::symlink(&target, path);
    Ok(tempfile::Builder::new().make_in(&links, make_link)?.persist(link)?)
}
