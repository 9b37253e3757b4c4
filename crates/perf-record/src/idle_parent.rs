//! Notices when the work is done by children that `-p` does not follow, as they were there first.

use std::collections::BTreeSet;
use std::time::Duration;

use perf_session::BusyChildren;

use crate::{Target, procfs};

/// Less than this is the ticking of idle helpers.
const LEAST_NOTABLE: Duration = Duration::from_millis(50);

/// The processes of a target and below it, each with its time on a CPU so far.
#[derive(Debug, Default)]
pub(crate) struct ProcessTree {
    targets: Vec<(u32, Duration)>,
    children: Vec<(u32, Duration)>,
}

impl ProcessTree {
    pub(crate) fn of(target: &Target) -> Self {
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
    pub(crate) fn busy_children(&self) -> Option<BusyChildren> {
        let growth = |&(pid, before): &(u32, Duration)| {
            Some((pid, procfs::cpu_time(pid)?.checked_sub(before).filter(|time| !time.is_zero())?))
        };
        let of_targets = self.targets.iter().filter_map(growth).map(|(_, time)| time).sum();
        let (pids, times): (Vec<_>, Vec<_>) = self.children.iter().filter_map(growth).unzip();
        let of_children: Duration = times.into_iter().sum();
        let matters = of_children >= LEAST_NOTABLE && of_children > of_targets;
        let targets = self.targets.iter().map(|&(pid, _)| pid).collect();
        matters.then(|| BusyChildren::new(targets, of_targets, pids, of_children))
    }
}
