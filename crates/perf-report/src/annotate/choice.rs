//! Chooses the functions to annotate, and the events to show beside each.

use std::collections::BTreeMap;

use foldhash::HashSet;
use perf_session::{Event, Function, FunctionId, Profile, printable_text};

use super::{AnnotateError, AnnotateOptions};
use crate::model::percent;

/// A function, with a listing for each set of events that has samples in it.
pub(crate) struct Subject {
    pub(crate) function: FunctionId,
    pub(crate) event_sets: Vec<EventSet>,
}

/// Events that are shown side by side. There is at least one.
#[derive(Clone)]
pub(crate) struct EventSet {
    pub(crate) events: Vec<Event>,
    /// Whether they are of a group, of which others may have been left out.
    is_group: bool,
}

impl EventSet {
    pub(crate) fn of_one(event: &Event) -> Self {
        Self { events: vec![event.clone()], is_group: false }
    }

    pub(crate) fn name(&self) -> String {
        let names = Vec::from_iter(self.events.iter().map(|it| printable_text(it.name.as_bytes())));
        if self.is_group {
            format!("anon group {{ {} }}", names.join(", "))
        } else {
            names.concat()
        }
    }
}

/// The heaviest first.
pub(crate) fn choose(
    profile: &Profile,
    name: Option<&str>,
    options: &AnnotateOptions,
) -> Result<Vec<Subject>, AnnotateError> {
    let sampled =
        profile.entries.iter().map(|entry| (profile[entry.sampled].function, entry.event));
    let (sampled, all_sets) = (HashSet::from_iter(sampled), event_sets(profile, options));
    let subject = |function| {
        let has_samples =
            |set: &&EventSet| set.events.iter().any(|it| sampled.contains(&(function, it.index)));
        Subject { function, event_sets: all_sets.iter().filter(has_samples).cloned().collect() }
    };
    Ok(functions(profile, name, options.percent_limit)?.into_iter().map(subject).collect())
}

fn event_sets(profile: &Profile, options: &AnnotateOptions) -> Vec<EventSet> {
    if !options.group {
        return profile.recording.events.iter().map(EventSet::of_one).collect();
    }
    let is_shown = |event: &&Event| !options.skip_empty || profile.totals[event.index].samples > 0;
    let event_set = |group: &[Event]| EventSet {
        events: group.iter().filter(is_shown).cloned().collect(),
        is_group: group.len() > 1,
    };
    let sets = profile.recording.groups().into_iter().map(event_set);
    sets.filter(|set| !set.events.is_empty()).collect()
}

/// The functions called `name`, or else those whose share reaches `limit`. The heaviest is first.
fn functions(
    profile: &Profile,
    name: Option<&str>,
    limit: f64,
) -> Result<Vec<FunctionId>, AnnotateError> {
    let mut shares = BTreeMap::<FunctionId, f64>::new();
    for entry in &profile.entries {
        *shares.entry(profile[entry.sampled].function).or_default() +=
            percent(entry.weight.period, profile.totals[entry.event].period);
    }
    let mut sampled: Vec<_> = shares.keys().copied().collect();
    sampled.sort_by(|a, b| shares[b].total_cmp(&shares[a]));
    let Some(name) = name.map(str::trim) else {
        sampled.retain(|id| shares[id] >= limit);
        return Ok(sampled);
    };

    let plain = |function: &Function| {
        let name = function.stable_name().replace("(anonymous namespace)::", "");
        name.split('(').next().unwrap_or_default().to_owned()
    };
    let tests: [&dyn Fn(&Function) -> bool; 3] = [
        &|function| *function.label() == *name.as_bytes(),
        &|function| function.stable_name() == name || plain(function) == name,
        &|function| plain(function).strip_suffix(name).is_some_and(|path| path.ends_with("::")),
    ];
    for test in tests {
        let found: Vec<_> = sampled.iter().copied().filter(|&id| test(&profile[id])).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let known = sampled.iter().map(|&id| plain(&profile[id]));
    let similar = code_image::similar_names(name, known, usize::MAX);
    let mut names: Vec<_> = similar.into_iter().map(|(_, name)| name).collect();
    names.sort_by_key(|known| !known.contains(name));
    names.truncate(3);
    Err(AnnotateError::NoSamples(name.to_owned(), names))
}
