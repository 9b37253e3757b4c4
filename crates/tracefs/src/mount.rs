//! Finding tracefs, or making a mount of our own.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags};

use crate::Error;

const USUAL_PLACES: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];
const FIRST_READ: usize = 4096;

/// A tracing file system. Clones share one mount.
#[derive(Clone, Debug)]
pub struct Tracefs {
    root: PathBuf,
    /// Keeps a detached mount alive.
    _mount: Option<Arc<OwnedFd>>,
}

impl Tracefs {
    /// The running kernel's: in one of its usual places, or else mounted privately.
    pub fn find() -> Result<Self, Error> {
        if let Some(root) = USUAL_PLACES.iter().find(|root| Path::new(root).join("events").is_dir())
        {
            return Ok(Self::at(root));
        }
        Self::detached().map_err(|errno| {
            let events = Path::new(USUAL_PLACES[0]).join("events");
            match fs::metadata(&events) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    Error::Denied(events)
                }
                _ if errno == Errno::PERM || errno == Errno::ACCESS => Error::NotMounted,
                _ => Error::Mount(errno.into()),
            }
        })
    }

    /// The one at `root`, which may be a copy or a made-up tree.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), _mount: None }
    }

    fn detached() -> Result<Self, Errno> {
        let context = rustix::mount::fsopen("tracefs", FsOpenFlags::FSOPEN_CLOEXEC)?;
        rustix::mount::fsconfig_create(&context)?;
        let flags = FsMountFlags::FSMOUNT_CLOEXEC;
        let mount = rustix::mount::fsmount(&context, flags, MountAttrFlags::empty())?;
        log::debug!("tracefs is not mounted, so a private mount stands in");
        let root = format!("/proc/self/fd/{}", mount.as_raw_fd()).into();
        Ok(Self { root, _mount: Some(Arc::new(mount)) })
    }

    /// The names of the kernel's functions that ftrace can hook.
    #[doc(hidden)]
    pub fn traceable_functions(&self) -> Result<Vec<String>, Error> {
        let listed = self.read("available_filter_functions")?;
        let listed = String::from_utf8_lossy(&listed);
        Ok(listed.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
    }

    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn read(&self, relative: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        let path = self.path(relative);
        // `header_page` and its like end after the first read, however short that is, and
        // `fs::read` begins with a read of 32 bytes.
        let mut bytes = Vec::with_capacity(FIRST_READ);
        match File::open(&path).and_then(|mut file| file.read_to_end(&mut bytes)) {
            Ok(_) => Ok(bytes),
            Err(source) => Err(Error::reading(path, source)),
        }
    }
}
