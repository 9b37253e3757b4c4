//! `uprobe:FILE:PROBE`, `kprobe:PROBE` and their return forms: probes that last for one run.

use std::path::Path;

use perfdata_format::EventKind;
use probe_resolver::{Options, Probe, Target};
use tracefs::{ProbeDefinition, Probes, Tracefs};

use crate::{Catalogue, Error, Event};

/// What the word before the first colon asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProbePrefix {
    pub(crate) is_user: bool,
    is_return: bool,
}

impl ProbePrefix {
    /// The prefix of `text`, if it has one, and what follows.
    pub(crate) fn split(text: &str) -> Option<(Self, &str)> {
        let (word, rest) = text.split_once(':')?;
        let (is_user, is_return) = match word.trim().to_ascii_lowercase().as_str() {
            "uprobe" => (true, false),
            "uretprobe" => (true, true),
            "kprobe" => (false, false),
            "kretprobe" => (false, true),
            _ => return None,
        };
        Some((Self { is_user, is_return }, rest))
    }
}

/// One event for each name that the probe resolves to. Nothing is added to the kernel yet.
pub(crate) fn resolve(
    catalogue: &Catalogue,
    prefix: ProbePrefix,
    text: &str,
) -> Result<Vec<Event>, Error> {
    let mut options = Options::default();
    let (target, text) = if prefix.is_user {
        let (file, text) = split_file(text).ok_or_else(|| {
            Error::syntax(text, "name the file and the function, as in uprobe:./app:parse")
        })?;
        (Target::user(file.trim(), &options)?, text)
    } else {
        // Planning needs no tracefs. Its absence is reported when the probe is added.
        if let Ok(support) = catalogue.tracefs().and_then(Tracefs::probe_support) {
            support.require_kprobes()?;
            options.return_offsets = support.return_offsets;
        }
        (Target::kernel(&options)?, text)
    };
    if !target.can_run_here() {
        return Err(Error::ForeignCode(target.to_string()));
    }
    let probe: Probe = text.parse()?;
    let probe = if prefix.is_return { probe.into_return() } else { probe };

    let mut events: Vec<Event> = Vec::new();
    for place in target.resolve(&probe)? {
        match events.iter_mut().find(|event| event.probe[0].shares_event_with(&place)) {
            Some(event) => event.probe.push(place),
            None => events.push(Event::of_probe(place)),
        }
    }
    Ok(events)
}

/// Both a path and a probe may hold colons, so the first that ends a file's name divides them.
fn split_file(text: &str) -> Option<(&str, &str)> {
    let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits.find(|(file, _)| Path::new(file).is_file()).or_else(|| text.split_once(':'))
}

impl Event {
    /// A probe for one run. Further places of the same event can be added to [`Event::probe`].
    pub fn of_probe(place: ProbeDefinition) -> Self {
        Self {
            name: place.tracepoint().to_string(),
            tracepoint: Some(place.tracepoint()),
            probe: vec![place],
            ..Self::new(EventKind::TRACEPOINT, 0)
        }
    }

    /// If this is a probe for one run, adds it to the kernel and makes the event ready to open.
    /// Drop the result after closing the event.
    pub fn add_probe(&mut self, catalogue: &Catalogue) -> Result<Option<Probes>, Error> {
        if self.probe.is_empty() {
            return Ok(None);
        }
        let tracefs = catalogue.tracefs()?;
        let probes = tracefs.add_temporary_probes(&self.probe)?;
        let tracepoint = probes.definitions()[0].tracepoint();
        if !probes.definitions().iter().all(|probe| probe.raises(&tracepoint)) {
            return Err(Error::SeveralPlaces { event: self.name.clone() });
        }
        self.attr.config = tracefs.id(&tracepoint)?;
        self.tracepoint = Some(tracepoint);
        Ok(Some(probes))
    }
}
