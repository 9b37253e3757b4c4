//! Every thread that a recording mentions, with who started it and what it last had mapped.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::changes::{Change, Mapping};

/// The idle task, which every recording is taken to have.
const SWAPPER: i32 = 0;

/// Unlike a session, it forgets nothing when a thread ends or runs another program.
pub(super) struct Family {
    /// By number. Of threads that had the same one, it has the last.
    tasks: BTreeMap<i32, Member>,
    /// By process, then by start.
    mappings: HashMap<i32, BTreeMap<u64, Mapping>>,
}

pub(super) struct Member {
    pub(super) pid: i32,
    pub(super) tid: i32,
    /// The thread that started it.
    pub(super) parent: Option<i32>,
    pub(super) comm: Option<Arc<[u8]>>,
}

impl Family {
    pub(super) fn new() -> Self {
        let mut family = Self { tasks: BTreeMap::new(), mappings: HashMap::default() };
        family.member(SWAPPER, SWAPPER).comm = Some((*b"swapper").into());
        family
    }

    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Fork(fork) => {
                let comm = self.member(fork.ppid, fork.ptid).comm.clone();
                *self.member(fork.pid, fork.tid) =
                    Member { pid: fork.pid, tid: fork.tid, parent: Some(fork.ptid), comm };
                if fork.pid != fork.ppid && fork.pid == fork.tid {
                    let inherited = self.mappings.get(&fork.ppid).filter(|_| !fork.is_preexisting);
                    self.mappings.insert(fork.pid, inherited.cloned().unwrap_or_default());
                }
            }
            Change::Name { pid, tid, comm } => self.member(pid, tid).comm = Some(comm),
            Change::Map { pid, tid, mapping } => {
                self.member(pid, tid);
                map_over(self.mappings.entry(pid).or_default(), mapping);
            }
        }
    }

    /// Each thread with its depth, followed by its descendants.
    pub(super) fn tree(&self) -> Vec<(usize, &Member)> {
        let mut children: HashMap<i32, Vec<&Member>> = HashMap::default();
        for task in self.tasks.values() {
            children.entry(task.parent.unwrap_or(SWAPPER)).or_default().push(task);
        }
        let (mut tree, mut listed) = (Vec::new(), HashSet::default());
        // Reused numbers can make threads each other's ancestors, which swapper does not lead to.
        for root in [&self.tasks[&SWAPPER]].into_iter().chain(self.tasks.values()) {
            let mut pending = vec![(usize::from(root.tid != SWAPPER), root)];
            while let Some((depth, task)) = pending.pop() {
                if listed.insert(task.tid) {
                    tree.push((depth, task));
                    let children = children.get(&task.tid).into_iter().flatten();
                    pending.extend(children.rev().map(|&child| (depth + 1, child)));
                }
            }
        }
        tree
    }

    pub(super) fn mappings_of(&self, task: &Member) -> impl Iterator<Item = &Mapping> {
        self.mappings.get(&task.pid).into_iter().flat_map(BTreeMap::values)
    }

    /// Adds the thread if it is new, and its process's first thread too.
    fn member(&mut self, pid: i32, tid: i32) -> &mut Member {
        let unnamed = |tid| Member { pid, tid, parent: None, comm: None };
        self.tasks.entry(pid).or_insert_with(|| unnamed(pid));
        self.tasks.entry(tid).or_insert_with(|| unnamed(tid))
    }
}

/// Adds `new`, and keeps of the others only what it does not cover.
fn map_over(mappings: &mut BTreeMap<u64, Mapping>, new: Mapping) {
    let below_end = mappings.range(..new.end).rev().map(|(_, old)| old);
    let covered: Vec<_> = below_end.take_while(|old| old.end > new.start).cloned().collect();
    for old in covered {
        mappings.remove(&old.start);
        if old.end > new.end {
            let offset = old.offset.wrapping_add(new.end - old.start);
            mappings.insert(new.end, Mapping { start: new.end, offset, ..old.clone() });
        }
        if old.start < new.start {
            mappings.insert(old.start, Mapping { end: new.start, ..old });
        }
    }
    mappings.insert(new.start, new);
}
