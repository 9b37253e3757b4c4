//! Adds and removes the named probes that outlast a run, as `perf probe` does.

use std::collections::HashSet;
use std::iter;

use probe_resolver::{NameFilter, Probe, Target};
use tracefs::{NameClash, ProbeDefinition, ProbePlan, Tracefs};

use crate::Error;

/// Probes to remove from the kernel, and probes to leave in it. The new ones are resolved as they
/// are given, before anything changes, so a slip in one removes nothing.
///
/// ```no_run
/// use event_spec::ProbeChange;
/// use probe_resolver::{Options, Target};
///
/// let mut change = ProbeChange::default();
/// change.remove("probe_app:*")?;
/// change.add(&Target::user("./app", &Options::default())?, "parse_line")?;
/// let added = change.apply(&tracefs::Tracefs::find()?, |_probe, _outcome| {})?;
/// assert_eq!(added[0].definition.event, "parse_line");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct ProbeChange {
    /// Give a new event a numbered name if its own is in use, instead of failing.
    pub number_clashes: bool,
    /// Change nothing, and report what would be done.
    pub dry_run: bool,
    removals: Vec<NameFilter>,
    additions: Vec<Addition>,
}

#[derive(Debug)]
struct Addition {
    text: String,
    places: Vec<ProbeDefinition>,
}

/// One place of a probe that a [`ProbeChange`] added.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AddedProbe {
    /// The text that asked for it.
    pub text: String,
    /// The place, under the name that its event was given.
    pub definition: ProbeDefinition,
}

/// Why a [`ProbeChange`] added nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeChangeError {
    /// There was nothing to add, and no probe matched a pattern to remove.
    #[error("no probe matches")]
    NothingMatches,
    /// Some events are still there.
    #[error("{failed} of {matched} events were not removed")]
    #[non_exhaustive]
    NotRemoved {
        /// How many are left.
        failed: usize,
        /// How many were to go.
        matched: usize,
    },
    /// The probes cannot be listed, or a new one was refused.
    #[error(transparent)]
    Tracefs(#[from] tracefs::Error),
}

impl ProbeChange {
    /// Finds the places of a probe, in the syntax of perf-probe(1), which are to be added.
    pub fn add(&mut self, target: &Target, text: &str) -> Result<(), Error> {
        if !target.can_run_here() {
            return Err(Error::ForeignCode(target.to_string()));
        }
        let places = target.resolve(&text.parse::<Probe>()?)?;
        self.additions.push(Addition { text: text.to_owned(), places });
        Ok(())
    }

    /// Asks for the removal of the events that match a [`NameFilter`], whoever added them.
    pub fn remove(&mut self, pattern: &str) -> Result<(), Error> {
        self.removals.push(pattern.parse()?);
        Ok(())
    }

    /// Removes, and if all of that worked, adds all of the new probes or none.
    ///
    /// `on_removal` is told how each removal went. An event that is in use does not keep the others
    /// from going, and those that went are not put back.
    pub fn apply(
        self,
        tracefs: &Tracefs,
        on_removal: impl FnMut(&ProbeDefinition, Result<(), tracefs::Error>),
    ) -> Result<Vec<AddedProbe>, ProbeChangeError> {
        if !self.removals.is_empty() {
            self.apply_removals(tracefs, on_removal)?;
        }
        if self.additions.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.apply_additions(tracefs)?)
    }

    fn apply_removals(
        &self,
        tracefs: &Tracefs,
        mut on_removal: impl FnMut(&ProbeDefinition, Result<(), tracefs::Error>),
    ) -> Result<(), ProbeChangeError> {
        let mut probes = matching_probes(tracefs, &self.removals)?;
        // Removing an event removes all of its places.
        let mut events = HashSet::new();
        probes.retain(|probe| events.insert(probe.tracepoint().to_string()));
        if probes.is_empty() && self.additions.is_empty() {
            return Err(ProbeChangeError::NothingMatches);
        }
        let mut failed = 0;
        for probe in &probes {
            let outcome = if self.dry_run { Ok(()) } else { tracefs.remove_probe(probe) };
            failed += usize::from(outcome.is_err());
            on_removal(probe, outcome);
        }
        if failed > 0 {
            return Err(ProbeChangeError::NotRemoved { failed, matched: probes.len() });
        }
        Ok(())
    }

    fn apply_additions(&self, tracefs: &Tracefs) -> Result<Vec<AddedProbe>, tracefs::Error> {
        let clash = if self.number_clashes { NameClash::Number } else { NameClash::Refuse };
        let mut plan = ProbePlan::new(tracefs)?;
        let mut texts = Vec::new();
        for Addition { text, places } in &self.additions {
            plan.push(places, clash)?;
            texts.extend(iter::repeat_n(text.clone(), places.len()));
        }
        let definitions = plan.definitions().to_vec();
        if !self.dry_run {
            plan.add()?.keep();
        }
        let added = iter::zip(texts, definitions);
        Ok(added.map(|(text, definition)| AddedProbe { text, definition }).collect())
    }
}

/// The kernel's probes that pass any of `filters`, as `EVENT` or as `GROUP:EVENT`. With no filter,
/// that is all of them.
pub fn matching_probes(
    tracefs: &Tracefs,
    filters: &[NameFilter],
) -> Result<Vec<ProbeDefinition>, tracefs::Error> {
    let mut probes = tracefs.probes()?;
    probes.retain(|probe| {
        let names = [probe.event.as_str(), &probe.tracepoint().to_string()];
        filters.is_empty() || filters.iter().any(|filter| filter.matches_any(&names))
    });
    Ok(probes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const PROBES: &str = "p:app/parse first\np:app/parse second\np:app/print third\np:db/parse x\n";

    /// Applies the removals to a made-up tracefs, and gives the lines that were written to it.
    fn remove(patterns: &[&str], dry_run: bool) -> Result<String, ProbeChangeError> {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("kprobe_events");
        fs::write(&file, PROBES).unwrap();
        let mut change = ProbeChange { dry_run, ..ProbeChange::default() };
        patterns.iter().for_each(|pattern| change.remove(pattern).unwrap());
        change.apply(&Tracefs::at(root.path()), |_, outcome| outcome.unwrap())?;
        Ok(fs::read_to_string(file).unwrap().strip_prefix(PROBES).unwrap().to_owned())
    }

    #[test]
    fn each_matching_event_is_removed_once() {
        assert_eq!(remove(&["app:*", "print"], false).unwrap(), "-:app/parse\n-:app/print\n");
        assert_eq!(remove(&["parse"], false).unwrap(), "-:app/parse\n-:db/parse\n");
        assert!(matches!(remove(&["other"], false), Err(ProbeChangeError::NothingMatches)));
    }

    #[test]
    fn neither_a_dry_run_nor_an_empty_change_removes_anything() {
        assert_eq!(remove(&["*"], true).unwrap(), "");
        assert_eq!(remove(&[], false).unwrap(), "");
    }
}
