//! Names for events that a recording leaves unnamed.

use crate::{Attr, AttrFlags, EventKind};

const HARDWARE: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const SOFTWARE: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];
const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const CACHE_ACCESSES: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

impl Attr {
    /// The name that perf derives for this event, such as `cycles:u`. The names of tracepoints and
    /// of the events of other PMUs do not follow from an attribute.
    pub fn derived_name(&self) -> Option<String> {
        // On a hybrid CPU the upper half of `config` names the PMU.
        let number = self.config as u32 as usize;
        let name = match self.kind {
            EventKind::HARDWARE => (*HARDWARE.get(number)?).to_owned(),
            EventKind::SOFTWARE => (*SOFTWARE.get(number)?).to_owned(),
            EventKind::HW_CACHE => {
                let [cache, operation, result, ..] = number.to_le_bytes().map(usize::from);
                format!("{}-{}", CACHES.get(cache)?, CACHE_ACCESSES.get(operation)?.get(result)?)
            }
            EventKind::RAW => format!("raw {:#x}", self.config),
            EventKind::BREAKPOINT => {
                let access = [(1, 'r'), (2, 'w'), (4, 'x')]
                    .into_iter()
                    .filter(|(bit, _)| self.bp_type & bit != 0);
                format!(
                    "mem:{:#x}:{}",
                    self.config1,
                    access.map(|(_, letter)| letter).collect::<String>()
                )
            }
            _ => return None,
        };
        let levels = self.included(&[
            (AttrFlags::EXCLUDE_KERNEL, 'k'),
            (AttrFlags::EXCLUDE_USER, 'u'),
            (AttrFlags::EXCLUDE_HV, 'h'),
        ]);
        let machines =
            self.included(&[(AttrFlags::EXCLUDE_HOST, 'H'), (AttrFlags::EXCLUDE_GUEST, 'G')]);
        let modifiers = levels + &"p".repeat(self.precise_ip.into()) + &machines;
        Some(if modifiers.is_empty() { name } else { format!("{name}:{modifiers}") })
    }

    /// The letters of the places that are counted, or none if all are.
    fn included(&self, places: &[(AttrFlags, char)]) -> String {
        let counted = places.iter().filter(|(exclusion, _)| !self.flags.contains(*exclusion));
        let letters: String = counted.map(|(_, letter)| letter).collect();
        if letters.len() == places.len() { String::new() } else { letters }
    }
}
