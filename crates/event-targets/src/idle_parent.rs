//! Notices when the work is done by children that `-p` does not follow, as they were there first.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::{Target, procfs};

/// Less than this is the ticking of idle helpers.
const LEAST_NOTABLE: Duration = Duration::from_millis(50);

/// Children that the targets had before they were attached to, and that ran for longer than they.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BusyChildren {
    /// The targets' processes.
    pub targets: Vec<u32>,
    /// Their time on a CPU.
    pub targets_time: Duration,
    /// The children, and children's children, that ran at all.
    pub children: Vec<u32>,
    /// Their time on a CPU.
    pub children_time: Duration,
}

/// The processes of a target and below it, each with its time on a CPU so far.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct ProcessTree {
    targets: Vec<(u32, Duration)>,
    children: Vec<(u32, Duration)>,
}

#[doc(hidden)]
impl ProcessTree {
    pub fn of(target: &Target) -> Self {
        let Target::Processes(pids) = target else { return Self::default() };
        let mut known: BTreeSet<u32> = pids.iter().copied().collect();
        // We may well have been started by the shell that is recorded.
        known.insert(std::process::id());
        let (mut parents, mut children) = (pids.clone(), Vec::new());
        while let Some(parent) = parents.pop() {
            for child in procfs::threads(parent).into_iter().flat_map(procfs::children) {
                if known.insert(child) {
                    parents.push(child);
                    children.push(child);
                }
            }
        }
        let with_time = |&pid: &u32| Some((pid, procfs::cpu_time(pid)?));
        Self {
            targets: pids.iter().filter_map(with_time).collect(),
            children: children.iter().filter_map(with_time).collect(),
        }
    }

    /// The children that have run since, if together they ran for longer than the targets.
    pub fn busy_children(&self) -> Option<BusyChildren> {
        let growth = |&(pid, before): &(u32, Duration)| {
            Some((pid, procfs::cpu_time(pid)?.checked_sub(before).filter(|time| !time.is_zero())?))
        };
        let targets_time = self.targets.iter().filter_map(growth).map(|(_, time)| time).sum();
        let (pids, times): (Vec<_>, Vec<_>) = self.children.iter().filter_map(growth).unzip();
        let children_time: Duration = times.into_iter().sum();
        let matters = children_time >= LEAST_NOTABLE && children_time > targets_time;
        let targets = self.targets.iter().map(|&(pid, _)| pid).collect();
        matters.then_some(BusyChildren { targets, targets_time, children: pids, children_time })
    }
}
