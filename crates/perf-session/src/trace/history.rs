//! What each process had mapped at every moment of a recording.

use std::ops::Range;
use std::sync::Arc;

use code_image::{Image, LinkAddr};
use foldhash::HashMap;
use hardware_trace::{Memory, Region};
use perfdata_format::{CpuMode, Framer, RawRecord, Record, RecordKind};
use symbolizer::RuntimeAddr;

use crate::machine::{AddressSpace, Machine, Mapping};
use crate::{Frame, Options, Recording};

/// The records that change a mapping, or which process a thread is in.
const KINDS: [RecordKind; 6] = [
    RecordKind::MMAP,
    RecordKind::MMAP2,
    RecordKind::COMM,
    RecordKind::FORK,
    RecordKind::KSYMBOL,
    RecordKind::HEADER_BUILD_ID,
];

/// The identity of the code in a copy of the kernel. No mapping has this version.
const OF_KERNEL_COPY: u64 = u64::MAX;

/// Copies of those records, each with its time.
#[derive(Default)]
pub(super) struct HistoryNotes(Vec<(u64, Box<[u8]>)>);

/// Each state of an address space, with the time at which it began.
type States = Vec<(u64, Arc<AddressSpace>)>;

#[derive(Default)]
pub(super) struct History {
    processes: HashMap<i32, States>,
    kernel: States,
    /// What `record --kcore` kept. The kernel patches itself, so its own file is only nearly right.
    pub(super) kernel_copy: Option<Image>,
}

impl HistoryNotes {
    pub(super) fn note(&mut self, record: RawRecord<'_>) {
        if KINDS.contains(&record.kind()) {
            let time = record.sorting_time().filter(|&time| time != u64::MAX);
            self.0.push((time.unwrap_or(0), record.bytes().into()));
        }
    }

    pub(super) fn into_history(mut self, recording: &Recording, options: &Options) -> History {
        self.0.sort_by_key(|&(time, _)| time);
        let mut options = options.clone();
        options.symbols.keeps_jit_code = true;
        let framer = Framer::new(&recording.metadata);
        let (mut machine, mut history) = (Machine::new(recording, &options), History::default());
        for (time, bytes) in &self.0 {
            let Some(Ok(record)) = framer.records(bytes).next().map(|raw| raw.parse()) else {
                continue;
            };
            let process = match &record {
                Record::Mmap(mmap) if mmap.cpu_mode != CpuMode::KERNEL => {
                    Some((mmap.pid, mmap.tid))
                }
                Record::Fork(task) => Some((task.pid, task.tid)),
                Record::Mmap(_) | Record::Ksymbol(_) => None,
                _ => {
                    machine.apply(&record);
                    continue;
                }
            };
            let states = match process {
                Some((pid, _)) => history.processes.entry(pid).or_default(),
                None => &mut history.kernel,
            };
            // A state that lasted no time is let go of first, which spares the machine a copy.
            states.pop_if(|(start, _)| start == time);
            machine.apply(&record);
            let (pid, tid) = process.unwrap_or((-1, -1));
            let context = machine.context(pid, tid);
            states.push((*time, if process.is_some() { context.user } else { context.kernel }));
        }
        history
    }
}

impl History {
    fn copied_code(&self, address: u64) -> Option<&[u8]> {
        self.kernel_copy.as_ref()?.bytes_at(LinkAddr(address)).filter(|code| !code.is_empty())
    }

    /// Also gives the times for which that holds at least.
    fn mapping(&self, pid: i32, time: u64, address: u64) -> Option<(&Mapping, Range<u64>)> {
        let mut spaces = self.processes.get(&pid).into_iter().chain([&self.kernel]);
        spaces.find_map(|states| {
            let current = states.partition_point(|&(start, _)| start <= time).checked_sub(1)?;
            let end = states.get(current + 1).map_or(u64::MAX, |&(start, _)| start);
            Some((states[current].1.find(address)?, states[current].0..end))
        })
    }
}

impl Memory for History {
    fn region(&self, pid: i32, time: u64, address: u64) -> Option<Region> {
        if let Some(code) = self.copied_code(address) {
            let addresses = address..address.saturating_add(code.len() as u64);
            return Some(Region { addresses, times: 0..u64::MAX, identity: OF_KERNEL_COPY });
        }
        let (mapping, times) = self.mapping(pid, time, address)?;
        let identity =
            mapping.version_at(Frame { address, mode: CpuMode::USER, is_return: false }, time);
        Some(if mapping.dso.has_history {
            // A JIT may put other code at any address, at any time.
            Region { addresses: address..address.saturating_add(1), times: time..time, identity }
        } else {
            Region { addresses: mapping.start..mapping.end, times, identity }
        })
    }

    fn read(&self, pid: i32, time: u64, address: u64, buffer: &mut [u8]) -> Option<usize> {
        if let Some(code) = self.copied_code(address) {
            let length = code.len().min(buffer.len());
            buffer[..length].copy_from_slice(&code[..length]);
            return Some(length);
        }
        let (mapping, _) = self.mapping(pid, time, address)?;
        let length = buffer.len().min((mapping.end - address).try_into().unwrap_or(usize::MAX));
        let (placement, address) = (mapping.placement(), RuntimeAddr(address));
        mapping.dso.module.read_code_at_time(placement, address, time, &mut buffer[..length])
    }
}
