//! Turns the counter values in samples into periods.
//!
//! An event with the `:S` modifier samples for its whole group, and gives each member's running
//! total. That stands for one sample of each member, whose period is how much it has grown.

use foldhash::HashMap;
use perfdata_format::{AttrFlags, Counter, Metadata};

pub(super) struct CounterDeltas {
    /// By ID: the event, and whether each thread has a total of its own.
    events: HashMap<u64, (usize, bool)>,
    shared: Totals,
    of_threads: HashMap<i32, Totals>,
}

/// By ID.
type Totals = HashMap<u64, u64>;

impl CounterDeltas {
    pub(super) fn new(metadata: &Metadata) -> Self {
        let events = metadata.events.iter().enumerate().flat_map(|(index, event)| {
            let is_per_thread = event.attr.flags.contains(AttrFlags::INHERIT);
            event.ids.iter().map(move |&id| (id, (index, is_per_thread)))
        });
        Self { events: events.collect(), shared: Totals::default(), of_threads: HashMap::default() }
    }

    pub(super) fn knows(&self, counter: Counter) -> bool {
        counter.id.is_some_and(|id| self.events.contains_key(&id))
    }

    /// A new thread counts from zero, whatever an earlier one with its number had come to.
    pub(super) fn start_thread(&mut self, tid: i32) {
        self.of_threads.remove(&tid);
    }

    /// The counter's event and how much it has grown, if it has.
    pub(super) fn advance(&mut self, counter: Counter, tid: i32) -> Option<(usize, u64)> {
        let id = counter.id?;
        let &(event, is_per_thread) = self.events.get(&id)?;
        let totals =
            if is_per_thread { self.of_threads.entry(tid).or_default() } else { &mut self.shared };
        let previous = totals.insert(id, counter.value).unwrap_or(0);
        // A smaller total is that of a new thread whose fork was not recorded.
        let growth = counter.value.checked_sub(previous).unwrap_or(counter.value);
        (growth > 0).then_some((event, growth))
    }
}
