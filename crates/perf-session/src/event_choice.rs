//! Finds the events that a user names, and the one to show where there is room for only one.

use crate::{Error, Event, Profile, Recording, Session};

impl Recording {
    /// By position, whether each event is one of `names`. No names choose all. Where samples are
    /// weighed by a field, the events that lack it are never chosen.
    #[doc(hidden)]
    pub fn choose_events(&self, names: &[String]) -> Result<Vec<bool>, Error> {
        let mut chosen = vec![names.is_empty(); self.events.len()];
        for name in names {
            let matching = |matches: fn(&str, &str) -> bool| -> Vec<&Event> {
                self.events.iter().filter(|event| matches(&event.name, name)).collect()
            };
            let mut events = matching(|recorded, name| recorded == name);
            if events.is_empty() {
                events = matching(is_short_for);
                let is_called = |(_, plain): (&str, String)| plain.eq_ignore_ascii_case(name);
                let of_cores = self
                    .events
                    .iter()
                    .filter(|event| self.core_and_plain_name(event).is_some_and(is_called));
                events.extend(of_cores);
            }
            if events.is_empty() {
                let sampled = self.events.iter().filter(|event| !event.is_dummy());
                let recorded = sampled.map(|event| event.name.clone()).collect();
                return Err(Error::NoSuchEvent { name: name.clone(), recorded });
            }
            events.iter().for_each(|event| chosen[event.index] = true);
        }
        if self.is_weighed_by_field() {
            let lacking = self.events.iter().filter(|event| event.weight_field.is_none());
            lacking.for_each(|event| chosen[event.index] = false);
        }
        Ok(chosen)
    }
}

impl Session {
    /// By position, whether each event is chosen. A name that fits none fails the run itself.
    pub(crate) fn chosen_events(&self) -> Vec<bool> {
        let recording = self.recording();
        let chosen = recording.choose_events(&self.options.selection.events);
        chosen.unwrap_or_else(|_| vec![false; recording.events.len()])
    }
}

impl Profile {
    /// The position of the event for a view that can show only one: the first with selected samples.
    /// It logs which it took if there are several.
    pub fn main_event(&self) -> Option<usize> {
        let mut has_samples = vec![false; self.recording.events.len()];
        self.entries.iter().for_each(|entry| has_samples[entry.event] = true);
        let mut events = self.recording.events.iter().filter(|event| has_samples[event.index]);
        let first = events.next()?;
        let others: Vec<&str> = events.map(|event| event.name.as_str()).collect();
        if !others.is_empty() {
            log::warn!(
                "only the event {} is shown. Choose another with --event: {}",
                first.name,
                others.join(", ")
            );
        }
        Some(first.index)
    }
}

/// Whether `name` is `recorded` in any letter case, less its modifiers, terms, PMU or subsystem.
fn is_short_for(recorded: &str, name: &str) -> bool {
    const SEPARATORS: [char; 3] = [':', '/', ','];
    let (recorded, name) = (recorded.to_lowercase(), name.to_lowercase());
    let starts = |text: &str| {
        text.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
    };
    starts(&recorded) || recorded.split_once(SEPARATORS).is_some_and(|(_, rest)| starts(rest))
}

#[cfg(test)]
mod tests {
    use super::is_short_for;

    #[test]
    fn a_name_may_leave_out_whole_parts() {
        for (recorded, name, expected) in [
            ("cycles:Pu", "Cycles", true),
            ("cpu_core/cycles/u", "cycles", true),
            ("cpu-clock/period=9/", "cpu-clock", true),
            ("sched:sched_switch", "sched_switch", true),
            ("sched:sched_wakeup_new", "sched:sched_wakeup", false),
            ("ref-cycles", "cycles", false),
        ] {
            assert_eq!(is_short_for(recorded, name), expected, "{name} for {recorded}");
        }
    }
}
