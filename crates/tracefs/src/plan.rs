//! Adding several probes, all or none, and owning them.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use crate::line::{LONGEST_NAME, Line};
use crate::{Error, ProbeDefinition, ProbePlace, ProbeSupport, Tracefs, Tracepoint};

/// An event stays busy for a moment if a recorded child is exiting as the recording closes.
const BUSY_PAUSE: Duration = Duration::from_millis(20);
const BUSY_RETRIES: usize = 50;

/// Probes that have been checked and named, and are yet to be added.
#[derive(Debug)]
pub struct ProbePlan {
    tracefs: Tracefs,
    support: ProbeSupport,
    definitions: Vec<ProbeDefinition>,
}

/// What to do when an event's name is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NameClash {
    /// Fail.
    Refuse,
    /// Append the first of `_1`, `_2` and so on that is free.
    Number,
}

/// Probes in the kernel, which are removed when this is dropped. Close their events first: the
/// kernel keeps a probe that is in use.
#[derive(Debug)]
#[must_use = "the probes are removed when this is dropped"]
pub struct Probes {
    tracefs: Tracefs,
    definitions: Vec<ProbeDefinition>,
}

impl ProbePlan {
    /// An empty plan.
    pub fn new(tracefs: &Tracefs) -> Result<Self, Error> {
        let support = tracefs.probe_support()?;
        Ok(Self { tracefs: tracefs.clone(), support, definitions: Vec::new() })
    }

    /// Plans the places of one probe. Those with one name share an event where the kernel allows
    /// it, which takes the same arguments; the others are numbered.
    pub fn push(&mut self, places: &[ProbeDefinition], clash: NameClash) -> Result<(), Error> {
        let mut named: Vec<ProbeDefinition> = Vec::new();
        for (index, place) in places.iter().enumerate() {
            match place.place {
                ProbePlace::Kernel(_) => self.support.require_kprobes()?,
                ProbePlace::User { .. } if !self.support.uprobes => return Err(Error::NoUprobes),
                ProbePlace::User { .. } => {}
            }
            Line::adding(place)?;
            let is_taken = |event: &Tracepoint| {
                let mut planned = self.definitions.iter().chain(&named);
                planned.any(|probe| probe.raises(event)) || self.tracefs.has_event(event)
            };
            let wanted = place.tracepoint();
            let earlier = &places[..index];
            let sibling = earlier.iter().position(|probe| probe.shares_event_with(place));
            let may_number =
                clash == NameClash::Number || earlier.iter().any(|probe| probe.raises(&wanted));
            let event = match sibling {
                Some(sibling) if self.support.shared_events => named[sibling].event.clone(),
                _ if !may_number && is_taken(&wanted) => return Err(Error::ProbeExists(wanted)),
                _ => free_name(&wanted, is_taken),
            };
            named.push(ProbeDefinition { event, ..place.clone() });
        }
        self.definitions.extend(named);
        Ok(())
    }

    /// The probes so far, under the names that they will have.
    pub fn definitions(&self) -> &[ProbeDefinition] {
        &self.definitions
    }

    /// Adds them all, or on an error none.
    pub fn add(self) -> Result<Probes, Error> {
        let mut probes = Probes { tracefs: self.tracefs, definitions: Vec::new() };
        for definition in self.definitions {
            probes.tracefs.add_probe(&definition)?;
            probes.definitions.push(definition);
        }
        Ok(probes)
    }
}

fn free_name(wanted: &Tracepoint, is_taken: impl Fn(&Tracepoint) -> bool) -> String {
    let (mut candidate, mut number) = (wanted.clone(), 0);
    while is_taken(&candidate) {
        number += 1;
        let suffix = format!("_{number}");
        candidate.name = format!("{:.1$}{suffix}", wanted.name, LONGEST_NAME - suffix.len());
    }
    candidate.name
}

impl Probes {
    /// The probes, in the order in which they were planned.
    pub fn definitions(&self) -> &[ProbeDefinition] {
        &self.definitions
    }

    /// Leaves the probes in the kernel.
    pub fn keep(mut self) {
        self.definitions.clear();
    }
}

impl Drop for Probes {
    fn drop(&mut self) {
        let (mut removed, mut retries) = (HashSet::new(), 0..BUSY_RETRIES);
        for probe in
            self.definitions.iter().filter(|probe| removed.insert((&probe.group, &probe.event)))
        {
            let mut outcome = self.tracefs.remove_probe(probe);
            while matches!(outcome, Err(Error::ProbeBusy(_))) && retries.next().is_some() {
                thread::sleep(BUSY_PAUSE);
                outcome = self.tracefs.remove_probe(probe);
            }
            if let Err(error) = outcome {
                log::warn!("{error}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::line::parse;

    fn names(readme: &str, clash: NameClash, lines: &[&str]) -> Result<Vec<String>, Error> {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("events/g/old")).unwrap();
        fs::write(root.path().join("README"), readme).unwrap();
        fs::write(root.path().join("kprobe_events"), "").unwrap();
        let places: Vec<_> = lines.iter().map(|line| parse(line, false).unwrap()).collect();
        let mut plan = ProbePlan::new(&Tracefs::at(root.path()))?;
        plan.push(&places, clash)?;
        Ok(plan.definitions().iter().map(|probe| probe.event.clone()).collect())
    }

    #[test]
    fn a_kernel_without_kprobes_is_named() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("README"), "").unwrap();
        let mut plan = ProbePlan::new(&Tracefs::at(root.path())).unwrap();
        let refusal = plan.push(&[parse("p:g/e f", false).unwrap()], NameClash::Refuse);
        assert!(refusal.unwrap_err().to_string().contains("CONFIG_KPROBE_EVENTS"));
    }

    #[test]
    fn places_share_an_event_where_the_kernel_allows() {
        let places = ["p:g/e a n=%di:s32", "p:g/e b n=%si:s32", "p:g/e c m=%si:s32"];
        assert_eq!(names("Create/append/", NameClash::Refuse, &places).unwrap(), ["e", "e", "e_1"]);
        assert_eq!(names("", NameClash::Refuse, &places).unwrap(), ["e", "e_1", "e_2"]);
    }

    #[test]
    fn a_name_in_use_is_refused_or_numbered() {
        assert!(matches!(names("", NameClash::Refuse, &["p:g/old a"]), Err(Error::ProbeExists(_))));
        assert_eq!(names("", NameClash::Number, &["p:g/old a"]).unwrap(), ["old_1"]);
        let longest = format!("p:g/{} a", "x".repeat(63));
        let numbered = names("", NameClash::Number, &[&longest, &longest]).unwrap();
        assert_eq!(numbered[1], "x".repeat(61) + "_1");
    }
}
