//! Control groups, as the scope of an event.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// An open control group.
#[derive(Debug)]
pub struct Cgroup {
    folder: File,
    id: u64,
}

/// A control group cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CgroupError {
    /// No hierarchy that controls performance events is mounted.
    #[error("no cgroup file system is mounted; run `mount -t cgroup2 none /sys/fs/cgroup`")]
    NotMounted,
    /// The group's folder cannot be opened.
    #[error("cannot open the cgroup {}; name it as /proc/PID/cgroup does", path.display())]
    Open {
        /// The folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl Cgroup {
    /// Opens a group by its name within the hierarchy, or by its whole path.
    pub fn open(name: &str) -> Result<Self, CgroupError> {
        let root = &root()?;
        let inside = Path::new(name.trim_start_matches('/'));
        let path = root.join(Path::new(name).strip_prefix(root).unwrap_or(inside));
        File::open(&path)
            .and_then(|folder| Ok(Self { id: folder.metadata()?.ino(), folder }))
            .map_err(|source| CgroupError::Open { path, source })
    }

    /// The number by which samples name it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The ID and name of each group that this user can see, starting with `/`.
    pub fn list() -> Result<Vec<(u64, PathBuf)>, CgroupError> {
        let root = root()?;
        let (mut groups, mut pending) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(name) = pending.pop() {
            let folder = root.join(&name);
            // Groups come and go while we look.
            let Ok(metadata) = fs::metadata(&folder) else { continue };
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let children =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(children.map(|child| name.join(child.file_name())));
            groups.push((metadata.ino(), Path::new("/").join(name)));
        }
        Ok(groups)
    }
}

fn root() -> Result<PathBuf, CgroupError> {
    let mounts = fs::read("/proc/self/mounts").unwrap_or_default();
    hierarchy(&String::from_utf8_lossy(&mounts)).map(PathBuf::from).ok_or(CgroupError::NotMounted)
}

impl AsFd for Cgroup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.folder.as_fd()
    }
}

/// The unified hierarchy controls events only while no version 1 hierarchy has claimed them.
fn hierarchy(mounts: &str) -> Option<&str> {
    let mut unified = None;
    for line in mounts.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            [_, path, "cgroup", options, ..]
                if options.split(',').any(|option| option == "perf_event") =>
            {
                return Some(path);
            }
            [_, path, "cgroup2", ..] => unified = unified.or(Some(path)),
            _ => {}
        }
    }
    unified
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_controller_wins_over_the_unified_hierarchy() {
        let unified = "cgroup /c/cpu cgroup rw,cpu 0 0\nnone /c/all cgroup2 rw 0 0\n";
        assert_eq!(hierarchy(unified), Some("/c/all"));
        let both = format!("{unified}cgroup /c/perf cgroup rw,perf_event 0 0\n");
        assert_eq!(hierarchy(&both), Some("/c/perf"));
        assert_eq!(hierarchy("proc /proc proc rw 0 0\n"), None);
    }
}
