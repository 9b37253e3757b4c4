//! perf's build-ID cache: copies of recorded files, found by build ID.
//!
//! An entry is the folder `NAME/ID`, with a link to it at `.build-id/I/D`. Files and links appear
//! by renaming, so that concurrent runs need no lock and never see a part of one.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use code_image::BuildId;
use tempfile::NamedTempFile;

const LINKS: &str = ".build-id";
/// Where copies are made.
const PARTIAL: &str = ".partial";

/// A build-ID cache, which perf can share.
#[derive(Clone, Debug)]
pub struct BuildIdCache {
    dir: PathBuf,
}

/// Which file of a build is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheKind {
    /// A program, library, kernel or kernel module.
    Elf,
    /// Its separate debug file.
    Debug,
    /// The vDSO.
    Vdso,
    /// A copy of `/proc/kallsyms`.
    Kallsyms,
}

/// One build in a cache.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// Its build ID.
    pub build_id: BuildId,
    /// The path that it was stored under, or a name such as `[vdso]`.
    pub name: PathBuf,
    /// When it was last stored or [renewed](BuildIdCache::renew).
    pub last_recorded: SystemTime,
}

impl CacheKind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Elf => "elf",
            Self::Debug => "debug",
            Self::Vdso => "vdso",
            Self::Kallsyms => "kallsyms",
        }
    }
}

impl BuildIdCache {
    /// The cache in `dir`, which is created when something is stored.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// Its folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The path of a build's file, if there is one. Its contents are not checked.
    pub fn find(&self, id: BuildId, kind: CacheKind) -> Option<PathBuf> {
        let link = self.link(id);
        // Before perf 4.8 the entry was the file itself.
        [link.join(kind.file_name()), link].into_iter().find(|path| path.is_file())
    }

    /// Whether there is a lasting copy of a build's ELF file, with at least `size` bytes: a smaller
    /// one has been stripped. perf's hard links do not last, as they change with the original.
    pub fn has_copy(&self, id: BuildId, size: u64) -> bool {
        self.find(id, CacheKind::Elf).is_some_and(|path| {
            path.metadata().is_ok_and(|found| found.nlink() == 1 && found.len() >= size)
                && BuildId::of_file(&path)
                    .is_ok_and(|found| found.is_none_or(|found| found.matches(&id)))
        })
    }

    /// Copies `source` as a file of the build `id`, which was recorded as `name`, in place of any
    /// earlier copy. A program that turns out to be another build is refused with
    /// [`InvalidData`](io::ErrorKind::InvalidData).
    pub fn store_file(
        &self,
        name: &Path,
        id: BuildId,
        kind: CacheKind,
        source: &Path,
    ) -> io::Result<()> {
        let mut source = code_image::open_regular_file(source).map_err(io::Error::other)?;
        let before = source.metadata()?;
        let mut copy = self.partial_file()?;
        let size = io::copy(&mut source, copy.as_file_mut())?;
        copy.rewind()?;
        // The copy is what is checked, as the source may be rewritten at any moment.
        let is_intact = size == before.len()
            && source.metadata()?.modified()? == before.modified()?
            && BuildId::identify(copy.as_file()).is_ok_and(|found| found.matches(&id));
        if kind == CacheKind::Elf && !is_intact {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it has been overwritten"));
        }
        self.install(name, id, kind, copy)
    }

    /// Stores `bytes` as a file of the build `id`, which was recorded as `name`.
    pub fn store_bytes(
        &self,
        name: &Path,
        id: BuildId,
        kind: CacheKind,
        bytes: &[u8],
    ) -> io::Result<()> {
        let mut copy = self.partial_file()?;
        copy.write_all(bytes)?;
        self.install(name, id, kind, copy)
    }

    /// Notes that a new recording needs a build.
    pub fn renew(&self, id: BuildId) -> io::Result<()> {
        File::open(self.link(id).join("."))?.set_modified(SystemTime::now())
    }

    /// Every build, in the order of their IDs.
    pub fn entries(&self) -> io::Result<Vec<CacheEntry>> {
        let mut entries = Vec::new();
        for group in children(&self.dir.join(LINKS))?.iter().filter(|path| path.is_dir()) {
            entries.extend(children(group)?.iter().filter_map(|link| entry_at(link)));
        }
        entries.sort_by(|a, b| a.build_id.as_bytes().cmp(b.build_id.as_bytes()));
        Ok(entries)
    }

    /// Removes a build's files, and says whether there were any.
    pub fn remove(&self, id: BuildId) -> io::Result<bool> {
        let link = self.link(id);
        let Some(entry) = unless_missing(link.canonicalize())? else { return Ok(false) };
        unless_missing(fs::remove_file(&link))?;
        // A link may lead anywhere.
        let dir = self.dir.canonicalize()?;
        if entry.starts_with(&dir) && entry.ends_with(id.to_string()) {
            let remove = if entry.is_dir() { fs::remove_dir_all } else { fs::remove_file };
            unless_missing(remove(&entry))?;
        }
        Ok(true)
    }

    /// Removes the unfinished copies that killed runs left before `time`.
    pub fn remove_partial_copies(&self, time: SystemTime) -> io::Result<()> {
        for path in children(&self.dir.join(PARTIAL))? {
            if path
                .metadata()
                .and_then(|status| status.modified())
                .is_ok_and(|changed| changed < time)
            {
                unless_missing(fs::remove_file(path))?;
            }
        }
        Ok(())
    }

    fn link(&self, id: BuildId) -> PathBuf {
        let hex = id.to_string();
        self.dir.join(LINKS).join(&hex[..2]).join(&hex[2..])
    }

    fn partial_file(&self) -> io::Result<NamedTempFile> {
        let folder = self.dir.join(PARTIAL);
        fs::create_dir_all(&folder)?;
        NamedTempFile::new_in(folder)
    }

    fn install(
        &self,
        name: &Path,
        id: BuildId,
        kind: CacheKind,
        copy: NamedTempFile,
    ) -> io::Result<()> {
        let link = self.link(id);
        // A build keeps its first name, so that its files stay together.
        if link.is_dir() {
            copy.persist(link.join(kind.file_name()))?;
            return Ok(());
        }
        let name: PathBuf =
            name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let entry = name.join(id.to_string());
        let folder = self.dir.join(&entry);
        if folder.is_file() {
            unless_missing(fs::remove_file(&folder))?;
        }
        fs::create_dir_all(&folder)?;
        copy.persist(folder.join(kind.file_name()))?;

        fs::create_dir_all(link.parent().unwrap_or(&self.dir))?;
        let target = Path::new("../..").join(entry);
        let make_link = |path: &Path| symlink(&target, path);
        Ok(tempfile::Builder::new().make_in(self.dir.join(PARTIAL), make_link)?.persist(link)?)
    }
}

fn entry_at(link: &Path) -> Option<CacheEntry> {
    let target = link.read_link().ok()?;
    let name = target.parent()?.strip_prefix("../..").ok()?;
    let is_path = !name.as_os_str().as_encoded_bytes().starts_with(b"[");
    Some(CacheEntry {
        build_id: BuildId::from_hex(target.file_name()?.to_str()?)?,
        name: Path::new(if is_path { "/" } else { "" }).join(name),
        last_recorded: link.metadata().ok()?.modified().ok()?,
    })
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = unless_missing(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
}

/// Another run may remove anything at any moment.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
