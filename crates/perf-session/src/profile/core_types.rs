//! A hybrid machine records an event once for each kind of core. This makes those one again.

use std::sync::Arc;

use perfdata_format::EventKind;

use super::ProfileOptions;
use crate::{Event, Recording, Session};

/// Which event's sums each event's samples go to.
pub(super) struct MergedEvents {
    /// By position.
    pub(super) targets: Vec<usize>,
    /// The recording, with new names for the events that stand for others too.
    pub(super) recording: Arc<Recording>,
}

impl MergedEvents {
    /// Only chosen events are merged, so that one kind of core can be had by its name.
    pub(super) fn new(session: &Session, options: &ProfileOptions) -> Self {
        let recording = Arc::clone(session.recording());
        let mut targets = Vec::from_iter(0..recording.events.len());
        if !options.merge_core_types && !options.wall_time {
            return Self { targets, recording };
        }
        let is_chosen = session.chosen_events();
        let mut sets: Vec<(String, Vec<(&str, usize)>)> = Vec::new();
        for event in recording.events.iter().filter(|event| is_chosen[event.index]) {
            let Some((pmu, name)) = recording.core_and_plain_name(event) else { continue };
            let is_open = |(other, members): &&mut (String, Vec<(&str, usize)>)| {
                *other == name && members.iter().all(|&(taken, _)| taken != pmu)
            };
            match sets.iter_mut().find(is_open) {
                Some((_, members)) => members.push((pmu, event.index)),
                None => sets.push((name, vec![(pmu, event.index)])),
            }
        }
        sets.retain(|(_, members)| members.len() > 1);
        if sets.is_empty() {
            return Self { targets, recording };
        }
        let mut metadata = recording.metadata.clone();
        for (name, members) in sets {
            let (_, first) = members[0];
            members.iter().for_each(|&(_, member)| targets[member] = first);
            let event = &mut metadata.events[first];
            event.name = Some(name);
            if matches!(event.attr.kind, EventKind::HARDWARE | EventKind::HW_CACHE) {
                // The upper half names the PMU.
                event.attr.config &= u64::from(u32::MAX);
            }
        }
        Self { targets, recording: Arc::new(recording.redescribed(metadata)) }
    }
}

impl Recording {
    /// `cpu_core` and `cycles:P`, for `cpu_core/cycles/P` or `cpu_core/cycles:P/`.
    pub(crate) fn core_and_plain_name<'e>(&self, event: &'e Event) -> Option<(&'e str, String)> {
        let (pmu, rest) = event.name.split_once('/')?;
        let (inside, modifiers) =
            rest.rsplit_once('/').filter(|_| self.metadata.is_core_pmu(pmu))?;
        let modifiers = modifiers.trim_start_matches(':');
        let name = match inside.split_once(',') {
            Some((name, terms)) => format!("{name}/{terms}/{modifiers}"),
            None if modifiers.is_empty() || inside.contains(':') => format!("{inside}{modifiers}"),
            None => format!("{inside}:{modifiers}"),
        };
        Some((pmu, name))
    }
}
