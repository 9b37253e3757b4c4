//! Intel's top-down events are shares of the event `slots`, and the kernel takes them only in a
//! group that it leads.

use crate::{Event, Group, grouping};

const SLOTS: u64 = 0x0400;

#[doc(hidden)]
impl Event {
    /// Whether it is one of those shares. On a small core, events of the same names are ordinary.
    pub fn is_share_of_slots(&self) -> bool {
        let is_share =
            self.attr.config & 0xff == 0 && (0x80..=0x87).contains(&(self.attr.config >> 8));
        is_share && self.has_slots()
    }

    pub fn is_slots(&self) -> bool {
        self.attr.config == SLOTS && self.has_slots()
    }

    fn has_slots(&self) -> bool {
        self.pmu.as_ref().is_some_and(|pmu| pmu.is_core && pmu.event("slots").is_some())
    }
}

/// Gathers the shares that stand alone into one group, and has `slots` lead each group of shares.
/// `next_index` numbers the leaders that have to be added.
pub(crate) fn arrange(groups: Vec<Group>, mut next_index: impl FnMut() -> usize) -> Vec<Group> {
    if !groups.iter().flat_map(|group| &group.events).any(Event::is_share_of_slots) {
        return groups;
    }
    let (mut arranged, mut gathered_at) = (Vec::<Group>::new(), None::<usize>);
    for group in groups {
        let is_loose =
            matches!(&group.events[..], [event] if event.is_slots() || event.is_share_of_slots());
        match gathered_at.filter(|_| is_loose) {
            Some(position) => arranged[position].events.extend(group.events),
            None => {
                gathered_at = gathered_at.or(is_loose.then_some(arranged.len()));
                arranged.push(group);
            }
        }
    }
    for group in &mut arranged {
        let Some(share) = group.events.iter().find(|event| event.is_share_of_slots()).cloned()
        else {
            continue;
        };
        let mut events = std::mem::take(&mut group.events);
        let leader = match events.iter().position(Event::is_slots) {
            Some(position) => events.remove(position),
            None => slots_for(share, next_index()),
        };
        events.insert(0, leader);
        *group = grouping::group(group.name.as_deref(), events);
    }
    arranged
}

/// It counts wherever the share does.
fn slots_for(mut share: Event, index: usize) -> Event {
    let pmu = share.pmu.as_ref().filter(|pmu| pmu.cpus.is_some());
    share.name = pmu.map_or("slots".to_owned(), |pmu| format!("{}/slots/", pmu.name));
    (share.attr.config, share.renamed) = (SLOTS, false);
    (share.origin.index, share.origin.text) = (index, "slots".to_owned());
    share
}
