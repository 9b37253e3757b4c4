//! Follows what each process has mapped, to tell which futex an address is.
//!
//! A session's own address spaces will not do: they outlast an `exec`, and do not know what is shared.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use perf_session::BuildId;
use perfdata_format::{FileIdentity, Mmap, Task};

const PROT_EXEC: u32 = 4;
const MAP_SHARED: u32 = 1;

/// Memory in which a futex can be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    /// That of one process between two `exec`s, by a number that no other has.
    Private(u64),
    /// A file or a segment that processes share, at whatever addresses.
    Shared { device: (u32, u32), inode: u64, path: Option<Arc<[u8]>> },
}

/// What the kernel knows a futex by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct FutexKey {
    pub(super) space: Space,
    pub(super) offset: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub(super) start: u64,
    end: u64,
    pub(super) file_offset: u64,
    pub(super) path: Arc<[u8]>,
    pub(super) build_id: Option<BuildId>,
    is_code: bool,
    pub(super) shared: Option<Space>,
}

#[derive(Default)]
pub(super) struct Process {
    number: u64,
    threads: HashSet<i32>,
    /// By their starts. They do not overlap.
    regions: BTreeMap<u64, Region>,
}

/// A change to the processes.
pub(super) enum Change {
    Fork(Task),
    Exec { pid: i32 },
    Exit(Task),
    Map { pid: i32, region: Box<Region> },
}

/// The processes that are running.
#[derive(Default)]
pub(super) struct Processes {
    by_pid: HashMap<i32, Process>,
    count: u64,
}

impl Region {
    pub(super) fn of(mmap: &Mmap<'_>) -> Self {
        let path = Arc::<[u8]>::from(mmap.filename);
        let (space, build_id) = match mmap.identity {
            Some(FileIdentity::Inode { major, minor, inode, .. }) => {
                (Space::Shared { device: (major, minor), inode, path: None }, mmap.added_id)
            }
            identity => {
                let id = match identity {
                    Some(FileIdentity::BuildId(id)) => Some(id),
                    _ => None,
                };
                (Space::Shared { device: (0, 0), inode: 0, path: Some(Arc::clone(&path)) }, id)
            }
        };
        Self {
            start: mmap.addr,
            end: mmap.addr.saturating_add(mmap.len),
            file_offset: mmap.pgoff,
            path,
            build_id: build_id.and_then(BuildId::new),
            is_code: !mmap.is_data || mmap.prot & PROT_EXEC != 0,
            shared: (mmap.flags & MAP_SHARED != 0).then_some(space),
        }
    }

    pub(super) fn is_file(&self) -> bool {
        self.path.starts_with(b"/") && !self.path.starts_with(b"//")
    }

    pub(super) fn offset_of(&self, address: u64) -> u64 {
        self.file_offset.wrapping_add(address - self.start)
    }
}

impl Process {
    pub(super) fn key(&self, address: u64, is_private: bool) -> FutexKey {
        match self.region_at(address).filter(|_| !is_private) {
            Some(region @ Region { shared: Some(space), .. }) => {
                FutexKey { space: space.clone(), offset: region.offset_of(address) }
            }
            _ => FutexKey { space: Space::Private(self.number), offset: address },
        }
    }

    pub(super) fn has_thread(&self, tid: u32) -> bool {
        i32::try_from(tid).is_ok_and(|tid| self.threads.contains(&tid))
    }

    pub(super) fn region_at(&self, address: u64) -> Option<&Region> {
        let (_, region) = self.regions.range(..=address).next_back()?;
        (address < region.end).then_some(region)
    }

    /// The nearest code of a file below `address`. A file's variables follow its code.
    pub(super) fn code_before(&self, address: u64) -> Option<&Region> {
        let mut below = self.regions.range(..=address).rev().map(|(_, region)| region);
        below.find(|region| region.is_code && region.is_file())
    }

    /// No record tells of an unmapping, so a new region cuts away what it overlaps.
    fn map(&mut self, new: Region) {
        if new.start >= new.end {
            return;
        }
        let below = self.regions.range(..new.end).rev().map(|(_, region)| region);
        let overlapped = Vec::from_iter(below.take_while(|old| old.end > new.start).cloned());
        for old in overlapped {
            self.regions.remove(&old.start);
            if old.end > new.end {
                let above =
                    Region { start: new.end, file_offset: old.offset_of(new.end), ..old.clone() };
                self.regions.insert(above.start, above);
            }
            if old.start < new.start {
                self.regions.insert(old.start, Region { end: new.start, ..old });
            }
        }
        self.regions.insert(new.start, new);
    }
}

impl Processes {
    pub(super) fn get(&mut self, pid: i32) -> &mut Process {
        self.by_pid.entry(pid).or_insert_with(|| {
            self.count += 1;
            Process {
                number: self.count,
                threads: [pid].into_iter().collect(),
                ..Process::default()
            }
        })
    }

    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Fork(task) if task.pid == task.tid && !task.is_preexisting => {
                let inherited = self.by_pid.get(&task.ppid).map(|parent| parent.regions.clone());
                self.by_pid.remove(&task.pid);
                self.get(task.pid).regions = inherited.unwrap_or_default();
            }
            Change::Fork(task) => _ = self.get(task.pid).threads.insert(task.tid),
            Change::Exec { pid } => _ = self.by_pid.remove(&pid),
            Change::Exit(task) => {
                let Some(Process { threads, .. }) = self.by_pid.get_mut(&task.pid) else { return };
                threads.remove(&task.tid);
                if threads.is_empty() {
                    self.by_pid.remove(&task.pid);
                }
            }
            Change::Map { pid, region } => self.get(pid).map(*region),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_is_used_again_has_other_futexes() {
        let task = Task { pid: 7, ppid: 1, tid: 7, ptid: 1, time: 0, is_preexisting: false };
        let mut processes = Processes::default();
        let mut keys = HashSet::default();
        // The first process's exit is missing, as it is when records were lost.
        for change in [Change::Fork(task), Change::Fork(task), Change::Exec { pid: 7 }] {
            processes.apply(change);
            assert!(keys.insert(processes.get(7).key(0x1000, true)));
        }
        processes.apply(Change::Fork(Task { tid: 8, ..task }));
        processes.apply(Change::Exit(task));
        assert!(keys.contains(&processes.get(7).key(0x1000, true)), "a thread is left");
    }
}
