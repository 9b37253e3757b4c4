//! Probes that last for one run. Their group names the process that owns them, so that those of a
//! killed process can be told from those of a live one.

use std::os::unix::fs::MetadataExt;
use std::{fs, io, process};

use crate::{Error, NameClash, ProbeDefinition, ProbePlan, Probes, Tracefs};

const PREFIX: &str = "perf_cli_";

/// A process, for as long as the machine is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct OwnerProcess {
    pid: u64,
    /// In clock ticks since boot. It tells the process from a later one with its ID.
    started: u64,
    /// The inode of the PID namespace in which `pid` holds.
    namespace: u64,
}

impl Tracefs {
    /// Adds the places of one probe in a group of this process's own, whatever group they name.
    /// Temporary probes that a killed process left behind are removed on the way.
    pub fn add_temporary_probes(&self, places: &[ProbeDefinition]) -> Result<Probes, Error> {
        let us = OwnerProcess::of("self")
            .map_err(|source| Error::Read { path: "/proc/self".into(), source })?;
        // Otherwise /proc belongs to another PID namespace, and says nothing about ours.
        if us.pid == u64::from(process::id()) {
            self.remove_abandoned(us.namespace)?;
        }
        let own = |place: &ProbeDefinition| ProbeDefinition { group: us.group(), ..place.clone() };
        let mut plan = ProbePlan::new(self)?;
        plan.push(&places.iter().map(own).collect::<Vec<_>>(), NameClash::Number)?;
        plan.add()
    }

    fn remove_abandoned(&self, namespace: u64) -> Result<(), Error> {
        for probe in self.probes()? {
            if OwnerProcess::parse(&probe.group)
                .is_some_and(|owner| owner.namespace == namespace && owner.has_ended())
                && let Err(error) = self.remove_probe(&probe)
            {
                log::debug!("{error}");
            }
        }
        Ok(())
    }
}

impl OwnerProcess {
    fn of(process: &str) -> io::Result<Self> {
        let stat = fs::read(format!("/proc/{process}/stat"))?;
        let stat = String::from_utf8_lossy(&stat);
        if stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z')) {
            // It has ended, though its parent has yet to notice.
            return Err(io::ErrorKind::NotFound.into());
        }
        // The second field is a name, which may hold anything. The start is the 22nd.
        let numbers = || {
            let started = stat.rsplit_once(") ")?.1.split(' ').nth(19)?;
            Some((stat.split(' ').next()?.parse().ok()?, started.parse().ok()?))
        };
        let (pid, started) = numbers().ok_or(io::ErrorKind::InvalidData)?;
        let namespace =
            fs::metadata(format!("/proc/{process}/ns/pid")).map_or(0, |status| status.ino());
        Ok(Self { pid, started, namespace })
    }

    fn group(self) -> String {
        format!("{PREFIX}{}_{}_{}", self.pid, self.started, self.namespace)
    }

    fn parse(group: &str) -> Option<Self> {
        let numbers = group.strip_prefix(PREFIX)?.split('_').map(|number| number.parse().ok());
        let [pid, started, namespace] = numbers.collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        Some(Self { pid, started, namespace })
    }

    fn has_ended(self) -> bool {
        match Self::of(&self.pid.to_string()) {
            Ok(found) => found.started != self.started,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_tells_whether_its_owner_lives() {
        let us = OwnerProcess::of("self").unwrap();
        assert_eq!(OwnerProcess::parse(&us.group()), Some(us));
        assert_eq!(OwnerProcess::parse("perf_cli_mine"), None);
        assert!(!us.has_ended());
        assert!(OwnerProcess { started: us.started + 1, ..us }.has_ended());
        assert!(OwnerProcess { pid: u64::MAX, ..us }.has_ended());
    }

    #[test]
    fn a_killed_owner_has_ended_before_it_is_waited_for() {
        let mut child = process::Command::new("sleep").arg("60").spawn().unwrap();
        let owner = OwnerProcess::of(&child.id().to_string()).unwrap();
        child.kill().unwrap();
        let has_ended = (0..3000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            owner.has_ended()
        });
        child.wait().unwrap();
        assert!(has_ended);
    }
}
