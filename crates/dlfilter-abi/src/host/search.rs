//! Finds filters, and explains why one does not load.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, iter};

use super::sys::SharedObject;
use super::{Error, Stage};

/// What a filter says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The file's name.
    pub name: String,
    /// One line.
    pub short: Option<String>,
    /// A longer text.
    pub long: Option<String>,
}

/// Describes the filters in the current folder, then those in `$PERF_EXEC_PATH/dlfilters` or, if
/// that variable is unset, where perf is usually installed.
///
/// This loads every `.so` file in those folders, which runs its initializers.
pub fn list() -> Vec<Description> {
    let installed = chosen_folder().map_or_else(usual_folders, |folder| vec![folder]);
    iter::once(PathBuf::from("."))
        .chain(installed)
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .filter_map(|entry| describe(&entry.path()))
        .collect()
}

fn describe(path: &Path) -> Option<Description> {
    if path.extension()? != "so" {
        return None;
    }
    let object = open(path).ok()?;
    object.filter(Stage::Early).or(object.filter(Stage::Late))?;
    let (short, long) = object.description();
    Some(Description { name: path.file_name()?.to_string_lossy().into(), short, long })
}

pub(super) fn open(name: &Path) -> Result<SharedObject, Error> {
    if name.as_os_str().as_bytes().contains(&b'/') {
        return open_file(name.into());
    }
    let folders = iter::once(".".into()).chain(chosen_folder()).chain(usual_folders());
    if let Some(path) = folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
        return open_file(path);
    }
    // The dynamic linker takes an empty name for the running program.
    if name.as_os_str().is_empty() {
        return Err(Error::NotFound { name: name.into() });
    }
    SharedObject::open(name).map_err(|reason| {
        if reason.starts_with(&format!("{}: cannot open", name.display())) {
            Error::NotFound { name: name.into() }
        } else {
            Error::Refused { path: name.into(), reason }
        }
    })
}

/// The dynamic linker reports a file of another architecture as missing, so its header is read here.
fn open_file(path: PathBuf) -> Result<SharedObject, Error> {
    let header = match ElfHeader::read(&path) {
        Ok(Some(header)) => header,
        Ok(None) => return Err(Error::NotSharedObject { path }),
        Err(source) => return Err(Error::Unreadable { path, source }),
    };
    if let Ok(Some(ours)) = ElfHeader::read(Path::new("/proc/self/exe"))
        && ours.architecture != header.architecture
    {
        return Err(Error::OtherArchitecture { path });
    }
    if header.kind != libc::ET_DYN {
        return Err(Error::NotSharedObject { path });
    }
    SharedObject::open(&path).map_err(|reason| Error::Refused { path, reason })
}

fn chosen_folder() -> Option<PathBuf> {
    let exec_path = env::var_os("PERF_EXEC_PATH").filter(|path| !path.is_empty())?;
    Some(Path::new(&exec_path).join("dlfilters"))
}

fn usual_folders() -> Vec<PathBuf> {
    let local_build = env::home_dir().map(|home| home.join("libexec"));
    let packaged = ["/usr/local/libexec", "/usr/libexec", "/usr/lib"].map(PathBuf::from);
    local_build.into_iter().chain(packaged).map(|root| root.join("perf-core/dlfilters")).collect()
}

struct ElfHeader {
    /// The class, the byte order and the two bytes of `e_machine`.
    architecture: [u8; 4],
    /// `e_type`, if the byte order is ours.
    kind: u16,
}

impl ElfHeader {
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut bytes = [0; 20];
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() || metadata.len() < bytes.len() as u64 {
            return Ok(None);
        }
        File::open(path)?.read_exact(&mut bytes)?;
        Ok(bytes.starts_with(b"\x7fELF").then(|| Self {
            architecture: [bytes[4], bytes[5], bytes[18], bytes[19]],
            kind: u16::from_ne_bytes([bytes[16], bytes[17]]),
        }))
    }
}
