//! When the JVM has unloaded classes. Only then can one method's memory become another's, so what is
//! read after a sample holds for it unless that happened in between.

use super::tables::Tables;
use crate::memory::{CachedMemory, Memory};
use crate::process::Process;

/// Among the counters that the JVM keeps for `jstat`.
const COUNTER: &str = "java.cls.unloadedClasses";
const MOST_COUNTERS: usize = 4096;

pub(super) struct Unloadings {
    /// Absent under `-XX:-UsePerfData`.
    counter: Option<u64>,
    count: u64,
    last_look: u64,
    /// Each time, the look before it and the one that found it.
    between: Vec<(u64, u64)>,
}

impl Unloadings {
    pub(super) fn new(process: &Process, tables: &Tables) -> Self {
        let counter = find_counter(&CachedMemory::new(&process.memory), tables);
        let mut unloadings = Self { counter, count: 0, last_look: 0, between: Vec::new() };
        unloadings.look(process);
        unloadings
    }

    pub(super) fn look(&mut self, process: &Process) {
        let before = (process.clock)();
        let Some(count) = self.counter.and_then(|counter| process.memory.word(counter, 0)) else {
            return;
        };
        if std::mem::replace(&mut self.count, count) != count {
            self.between.push((self.last_look, (process.clock)()));
        }
        self.last_look = before;
    }

    /// The earliest time for which what was read before the last look holds.
    pub(super) fn quiet_since(&self) -> u64 {
        self.between.last().map_or(0, |&(_, found)| found)
    }

    /// Whether what was read at one time is known to hold at a later one.
    pub(super) fn is_quiet(&self, from: u64, to: u64) -> bool {
        let next = self.between.get(self.between.partition_point(|&(_, found)| found <= from));
        to <= from || to <= next.map_or(self.last_look, |&(before, _)| before)
    }
}

fn find_counter(memory: &impl Memory, tables: &Tables) -> Option<u64> {
    let beyond = |base: u64, field| {
        base.checked_add(memory.i32(base, tables.offset(field)?)?.try_into().ok()?)
    };
    let first = beyond(
        memory.pointer(tables.address("PerfMemory::_prologue")?, 0)?,
        "PerfDataPrologue::entry_offset",
    );
    let entries =
        std::iter::successors(first, |&entry| beyond(entry, "PerfDataEntry::entry_length"));
    let name = |entry| memory.c_text(beyond(entry, "PerfDataEntry::name_offset")?);
    let entry = entries
        .take(MOST_COUNTERS)
        .find(|&entry| name(entry).is_some_and(|name| name == COUNTER))?;
    beyond(entry, "PerfDataEntry::data_offset")
}
