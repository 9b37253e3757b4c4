//! Page faults, and the mappings that their addresses are in.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{BatchSample, CodeKind, Stack, StackFrame};
use perfdata_format::Record;

use super::call::Caller;

/// Whether a fault had to wait for a disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FaultKind {
    Minor,
    Major,
}

pub(super) struct Fault<'s> {
    pub(super) kind: FaultKind,
    pub(super) time: u64,
    pub(super) caller: Caller,
    /// The function whose instruction caused it.
    pub(super) function: Option<&'s StackFrame>,
    pub(super) ip: u64,
    pub(super) address: u64,
    pub(super) mapping: Option<&'s Mapping>,
    pub(super) stack: Option<&'s Stack>,
}

impl<'s> Fault<'s> {
    pub(super) fn of(
        sample: &BatchSample<'s>,
        kind: FaultKind,
        caller: Caller,
        mappings: &'s Mappings,
    ) -> Self {
        let recorded = sample.recorded();
        let address = recorded.addr.unwrap_or(0);
        let mut frames = sample.stack.frames.iter().map(|frame| &**frame);
        let function =
            frames.find(|frame| !frame.is_inlined && frame.kind != CodeKind::Interpreted);
        Self {
            kind,
            time: sample.time.unwrap_or(0),
            caller,
            function: function.filter(|frame| frame.function.is_some()),
            ip: recorded.ip.unwrap_or(0),
            address,
            mapping: mappings.find(sample.pid, address),
            stack: super::roles::has_stacks(sample.event).then_some(sample.stack),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Mapping {
    pub(super) name: Arc<[u8]>,
    pub(super) is_data: bool,
    end: u64,
    /// What to add to an address to get its offset in the file.
    bias: u64,
}

impl Mapping {
    /// The offset in its file, or the address itself in memory that has no file.
    pub(super) fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_add(self.bias)
    }
}

/// Each process's mappings, by their starts.
#[derive(Default)]
pub(super) struct Mappings(HashMap<i32, BTreeMap<u64, Mapping>>);

impl Mappings {
    pub(super) fn follow(&mut self, record: &Record<'_>) {
        match record {
            Record::Mmap(mmap) => {
                let has_file = mmap.filename.starts_with(b"/") && mmap.filename != b"//anon";
                let mapping = Mapping {
                    name: mmap.filename.into(),
                    is_data: mmap.is_data,
                    end: mmap.addr.saturating_add(mmap.len),
                    bias: if has_file { mmap.pgoff.wrapping_sub(mmap.addr) } else { 0 },
                };
                map_over(self.0.entry(mmap.pid).or_default(), mmap.addr, mapping);
            }
            Record::Fork(task) if task.pid != task.ppid && !task.is_preexisting => {
                let inherited = self.0.get(&task.ppid).cloned().unwrap_or_default();
                self.0.insert(task.pid, inherited);
            }
            Record::Comm(comm) if comm.is_exec => _ = self.0.remove(&comm.pid),
            Record::Exit(task) if task.pid == task.tid => _ = self.0.remove(&task.pid),
            _ => {}
        }
    }

    fn find(&self, pid: i32, address: u64) -> Option<&Mapping> {
        let (_, mapping) = self.0.get(&pid)?.range(..=address).next_back()?;
        (address < mapping.end).then_some(mapping)
    }
}

/// The latest start wins a search, so only what reaches past the new mapping must be kept apart.
fn map_over(mappings: &mut BTreeMap<u64, Mapping>, start: u64, mapping: Mapping) {
    let last = mappings.range(..mapping.end).next_back().map(|(_, last)| last);
    if let Some(tail) = last.filter(|last| last.end > mapping.end).cloned() {
        mappings.entry(mapping.end).or_insert(tail);
    }
    mappings.extract_if(start..mapping.end, |_, _| true).for_each(drop);
    mappings.insert(start, mapping);
}
