//! Finds a program or library from what the user called it, in any mount namespace.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use code_image::{Image, Root};
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};

use crate::{Architecture, Error};

const LIBRARY_FOLDERS: [&str; 5] = ["/usr/local/lib", "/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// The file system as one process sees it.
pub(super) struct FileSystemView {
    /// The process's folder in `/proc`, and its root, unless the view is ours.
    process: Option<(PathBuf, File)>,
}

/// A path through `/proc/PID/root`, `cwd` or `exe`, as the process and the path that it sees.
/// Followed as links, those would lead to our own files of the same names.
pub(super) fn split_process_root(path: &Path) -> Option<(u32, PathBuf)> {
    let (pid, rest) = path.to_str()?.strip_prefix("/proc/")?.split_once('/')?;
    let inside = match rest.split_once('/').unwrap_or((rest, "")) {
        ("root", inside) => Path::new("/").join(inside),
        ("cwd", inside) => inside.into(),
        ("exe", "") => path.read_link().ok()?,
        _ => return None,
    };
    Some((pid.parse().ok()?, inside))
}

/// The path, free of links, that the process `pid` has for a file.
#[doc(hidden)]
pub fn path_in_namespace(pid: u32, name: &Path) -> Result<PathBuf, Error> {
    let view = FileSystemView::new(Some(pid))?;
    view.resolve(name).ok_or_else(|| Error::NoSuchFile { name: name.to_owned() })
}

impl FileSystemView {
    pub(super) fn new(pid: Option<u32>) -> Result<Self, Error> {
        let Some(pid) = pid else { return Ok(Self { process: None }) };
        let folder = PathBuf::from(format!("/proc/{pid}"));
        match File::open(folder.join("root")) {
            Ok(root) => Ok(Self { process: Some((folder, root)) }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Error::NoSuchProcess { pid })
            }
            Err(source) => Err(Error::ProcessOutOfReach { pid, source }),
        }
    }

    pub(super) fn root(&self) -> Root {
        self.process.as_ref().map_or(Root::Host, |(folder, _)| Root::Tree(folder.join("root")))
    }

    /// The path in this view, free of links, of a file, a program on the `PATH` or a library.
    pub(super) fn find(&self, name: &Path) -> Result<PathBuf, Error> {
        let is_bare = !name.as_os_str().as_bytes().contains(&b'/');
        let on_path = || {
            let folders = env::var_os("PATH").unwrap_or_default();
            env::split_paths(&folders).find_map(|folder| self.resolve(&folder.join(name)))
        };
        self.resolve(name)
            .or_else(|| {
                is_bare.then(|| on_path().or_else(|| self.library(name.as_os_str().as_bytes())))?
            })
            .ok_or_else(|| Error::NoSuchFile { name: name.to_owned() })
    }

    /// Absolute links must be followed inside the view, which going through `/proc` does not do.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let resolved = match &self.process {
            None => path.canonicalize().ok()?,
            Some((folder, root)) => {
                // The kernel prints paths from the namespace's root, which a chroot is below.
                let inside = |link: PathBuf| {
                    let (path, root) =
                        (link.read_link().ok()?, folder.join("root").read_link().ok()?);
                    Some(Path::new("/").join(path.strip_prefix(root).ok()?))
                };
                let path = inside(folder.join("cwd")).unwrap_or_default().join(path);
                let how = OpenHow::new()
                    .flags(OFlag::O_PATH | OFlag::O_CLOEXEC)
                    .resolve(ResolveFlag::RESOLVE_IN_ROOT);
                let file = openat2(root, &path, how).ok()?;
                inside(format!("/proc/self/fd/{}", file.as_raw_fd()).into())?
            }
        };
        self.root().locate(&resolved).is_file().then_some(resolved)
    }

    /// `libc`, `libc.so` or `libc.so.6`: the one that the process has loaded, or else would load.
    fn library(&self, name: &[u8]) -> Option<PathBuf> {
        let is_wanted = |path: &PathBuf| {
            let rest = path.file_name().and_then(|file| file.as_bytes().strip_prefix(name));
            matches!(rest, Some([] | [b'.', b's', b'o', ..] | [b'.' | b'-', b'0'..=b'9', ..]))
        };
        let paths_in = |text: Vec<u8>, separator: u8| -> Vec<PathBuf> {
            let path = |entry: &[u8]| {
                Some(
                    OsStr::from_bytes(&entry[entry.iter().position(|&byte| byte == b'/')?..])
                        .into(),
                )
            };
            text.split(|&byte| byte == separator).filter_map(path).collect()
        };
        let loaded =
            self.process.iter().filter_map(|(folder, _)| fs::read(folder.join("maps")).ok());
        let cached = self.read(Path::new("/etc/ld.so.cache")).map(|cache| paths_in(cache, 0));
        let chosen =
            env::var_os("LD_LIBRARY_PATH").filter(|_| self.process.is_none()).unwrap_or_default();
        let listing = |folder: PathBuf| {
            let entries = self.root().locate(&folder).read_dir().into_iter().flatten().flatten();
            let mut paths: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
            paths.sort();
            paths
        };
        let candidates = (loaded.flat_map(|maps| paths_in(maps, b'\n')))
            .chain(
                env::split_paths(&chosen).filter(|folder| folder.is_absolute()).flat_map(listing),
            )
            .chain(cached.into_iter().flatten())
            .chain(LIBRARY_FOLDERS.into_iter().map(PathBuf::from).flat_map(listing));
        // Some are linker scripts, or are for the machine's other architecture.
        let is_native = |path: &PathBuf| {
            Image::open(&self.root().locate(path))
                .is_ok_and(|image| Architecture::of_image(&image) == Architecture::running())
        };
        candidates.filter(is_wanted).filter_map(|path| self.resolve(&path)).find(is_native)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        code_image::read_regular_file(&self.root().locate(&self.resolve(path)?)).ok()
    }
}
