//! A folder with every file that one recording needs, which stands in for the recorded system.
//!
//! A file is at `.debug/.build-id/I/D/ROLE`, as in perf's cache. One that has no build ID is at
//! `unidentified/HASH/ROLE`, by the hash of its name, so no recorded text becomes part of a path.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use code_image::BuildId;
use sha2::{Digest, Sha256};

/// A folder of the files that [`Module::bundle_files`](crate::Module::bundle_files) gave.
#[derive(Clone)]
pub struct Bundle(Arc<dyn AsRef<Path> + Send + Sync>);

/// Takes a file's relative path in a bundle, and its contents.
pub(crate) type Sink<'a> = dyn FnMut(&Path, &[u8]) -> io::Result<()> + 'a;

/// Where a bundle has one file.
#[derive(Clone, Debug)]
pub(crate) struct Place(PathBuf);

impl Bundle {
    /// `folder` is kept for as long as any module may read from it, so it can be a temporary one.
    pub fn new(folder: impl AsRef<Path> + Send + Sync + 'static) -> Self {
        Self(Arc::new(folder))
    }

    pub(crate) fn find(&self, place: &Place) -> Option<PathBuf> {
        Some(self.folder().join(&place.0)).filter(|path| path.exists())
    }

    fn folder(&self) -> &Path {
        (*self.0).as_ref()
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bundle").field(&self.folder()).finish()
    }
}

impl Place {
    /// A program, library or kernel module.
    pub(crate) fn elf(id: Option<BuildId>, name: &Path) -> Self {
        Self::new(id, name, "elf")
    }

    /// The debug file with a program's symbols, or dwz's alternate file.
    pub(crate) fn debug(id: Option<BuildId>, name: &Path) -> Self {
        Self::new(id, name, "debug")
    }

    /// The debug file with a program's DWARF, where that is another.
    pub(crate) fn dwarf(id: Option<BuildId>, name: &Path) -> Self {
        Self::new(id, name, "dwarf")
    }

    /// A program's package of split units.
    pub(crate) fn package(id: Option<BuildId>, name: &Path) -> Self {
        Self::new(id, name, "dwp")
    }

    pub(crate) fn split_unit(id: u64) -> Self {
        Self::new(None, id.to_string().as_ref(), "dwo")
    }

    pub(crate) fn vdso(id: Option<BuildId>) -> Self {
        Self::new(id, "[vdso]".as_ref(), "vdso")
    }

    pub(crate) fn vmlinux(id: Option<BuildId>) -> Self {
        Self::new(id, "[kernel]".as_ref(), "elf")
    }

    pub(crate) fn kallsyms(id: Option<BuildId>) -> Self {
        Self::new(id, "[kernel]".as_ref(), "kallsyms")
    }

    /// The list that kernel modules' names came from, which may be a later one than the kernel's.
    pub(crate) fn module_kallsyms() -> Self {
        Self::new(None, "[modules]".as_ref(), "kallsyms")
    }

    /// A perf map or jitdump, by a name with the recorded process's number.
    pub(crate) fn jit(name: &str) -> Self {
        Self::new(None, name.as_ref(), "jit")
    }

    pub(crate) fn fill(&self, contents: &[u8], sink: &mut Sink<'_>) -> io::Result<()> {
        sink(&self.0, contents)
    }

    fn new(id: Option<BuildId>, name: &Path, role: &str) -> Self {
        let folder = match id.map(|id| id.to_string()) {
            Some(hex) => format!(".debug/.build-id/{}/{}", &hex[..2], &hex[2..]),
            None => {
                let hash = Sha256::digest(name.as_os_str().as_bytes());
                let hex = hash[..20].iter().map(|byte| format!("{byte:02x}"));
                format!("unidentified/{}", hex.collect::<String>())
            }
        };
        Self(Path::new(&folder).join(role))
    }
}
