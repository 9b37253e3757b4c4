//! Whose hits count.

use std::collections::BTreeSet;
use std::fs;

use crate::guard::Namespace;
use crate::{Error, Result};

/// The tasks for which programs run. The threads and children that a target starts from then on
/// count too, and theirs. IDs are those of this process's PID namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every task on the machine.
    System,
    /// All the threads of these processes.
    Processes(Vec<u32>),
    /// These threads.
    Threads(Vec<u32>),
    /// A child that has been forked, from the moment that it calls `exec`.
    FromExec(u32),
}

impl Scope {
    /// The threads that its targets have by now, without their children.
    pub(crate) fn threads_now(&self) -> Vec<u32> {
        match self {
            Self::System => Vec::new(),
            Self::FromExec(pid) => threads_beside(*pid),
            Self::Processes(pids) => pids.iter().copied().flat_map(threads_beside).collect(),
            Self::Threads(threads) => threads.clone(),
        }
    }

    /// Calls `admit` once for each target thread, including those that start meanwhile.
    pub(crate) fn for_each_thread(
        &self,
        namespace: Option<Namespace>,
        mut admit: impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        // A thread that starts after its creator was admitted is followed by the guard, so a
        // process that never stops starting them needs no more than a few rounds.
        const ROUNDS: usize = 4;
        let (ids, is_thread) = match self {
            Self::System => return Ok(()),
            Self::FromExec(pid) => return admit(*pid),
            Self::Processes(ids) => (ids, false),
            Self::Threads(ids) => (ids, true),
        };
        let mut admitted = BTreeSet::new();
        for &id in ids {
            if threads_beside(id).is_empty() {
                let kind = if is_thread { "thread" } else { "process" };
                return Err(Error::NotFound { kind, name: id.to_string() });
            }
            if namespace.zip(Namespace::of(&id.to_string())).is_some_and(|(ours, its)| ours != its)
            {
                return Err(Error::NestedNamespace { id, is_thread });
            }
            for _ in 0..ROUNDS {
                let threads = if is_thread { vec![id] } else { threads_beside(id) };
                threads
                    .into_iter()
                    .filter(|&thread| admitted.insert(thread))
                    .try_for_each(&mut admit)?;
            }
        }
        Ok(())
    }
}

fn threads_beside(id: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
