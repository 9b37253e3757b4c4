//! Which part of a profile the browser shows. It holds names and numbers, and no IDs, so that it
//! applies to every snapshot of a live profile.

use std::sync::Arc;

use perf_session::{Dso, Entry, Event, Function, Profile, Thread, printable_text};

use crate::Options;
use crate::report::event_groups;

#[derive(Default)]
pub(super) struct Scope {
    /// The position of the first event of the table.
    event: usize,
    pub(super) thread: Option<Thread>,
    pub(super) dso: Option<Arc<Dso>>,
    pub(super) search: Search,
}

/// A part of a name. Letter case counts only if it has a capital.
#[derive(Default)]
pub(super) struct Search(pub(super) String);

impl Scope {
    /// The chosen events, or the next that have samples.
    pub(super) fn events<'p>(
        &self,
        profile: &'p Profile,
        options: &Options,
    ) -> Option<&'p [Event]> {
        let groups = event_groups(profile, options);
        groups.iter().find(|events| events[0].index >= self.event).or(groups.first()).copied()
    }

    pub(super) fn next_event(&mut self, profile: &Profile, options: &Options) {
        self.event = self.events(profile, options).map_or(0, |events| events[0].index + 1);
    }

    pub(super) fn holds(&self, profile: &Profile, entry: &Entry) -> bool {
        let own = &profile[entry.thread];
        self.thread.as_ref().is_none_or(|thread| (thread.tid, thread.birth) == (own.tid, own.birth))
    }

    pub(super) fn shows(&self, function: &Function) -> bool {
        let own = function.dso.as_ref().map(|dso| dso.id());
        self.dso.as_ref().is_none_or(|dso| Some(dso.id()) == own)
    }

    /// Undoes one narrowing, and says whether there was one.
    pub(super) fn widen(&mut self) -> bool {
        !std::mem::take(&mut self.search).is_empty()
            || self.dso.take().is_some()
            || self.thread.take().is_some()
    }

    /// `matched_share` is how much the search finds in the view that is shown.
    pub(super) fn describe(&self, matched_share: Option<f64>) -> impl Iterator<Item = String> {
        let thread = self
            .thread
            .as_ref()
            .map(|thread| format!("Thread: {} ({})", printable_text(&thread.comm), thread.tid));
        let dso = self.dso.as_ref().map(|dso| format!("DSO: {}", printable_text(dso.short_name())));
        let search =
            matched_share.map(|share| format!("Search: {} ({share:.2}% matched)", self.search.0));
        [thread, dso, search].into_iter().flatten()
    }
}

impl Search {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn matches(&self, name: &[u8]) -> bool {
        let name = printable_text(name);
        if self.0.chars().any(char::is_uppercase) {
            name.contains(&self.0)
        } else {
            name.to_lowercase().contains(&self.0)
        }
    }
}
