//! How every line starts: who, where and when.

use perf_session::printable;
use perfdata_format::{CpuMode, RecordKind};

use crate::digits::Line;
use crate::fields::Fields;
use crate::output::{Text, TimeFormat};
use crate::plan::EventPlan;

/// The text of recent prefixes up to the seconds, which seldom changes from one sample to the next.
pub(crate) struct PrefixTexts {
    time_format: TimeFormat,
    slots: Vec<Slot>,
}

#[derive(Clone, Default)]
struct Slot {
    /// The event, process, thread, CPU, `misc` and second.
    key: Option<(usize, i32, i32, u32, u16, u64)>,
    comm: Vec<u8>,
    text: Vec<u8>,
}

const SLOTS: usize = 256;

impl PrefixTexts {
    pub(crate) fn new(time_format: TimeFormat) -> Self {
        Self { time_format, slots: vec![Slot::default(); SLOTS] }
    }

    #[inline]
    pub(crate) fn write(
        &mut self,
        prefix: &Prefix<'_>,
        index: usize,
        event: &EventPlan,
        text: &mut Text,
    ) {
        let Prefix { comm, pid, tid, cpu, time, misc, .. } = *prefix;
        let misc = if event.fields.contains(Fields::MISC) { misc } else { 0 };
        let lasts = prefix.kind == RecordKind::SAMPLE && event.wall_clock.is_none();
        let key = lasts.then_some((index, pid, tid, cpu, misc, time / 1_000_000_000));
        let slot = &mut self.slots[(tid as usize).wrapping_mul(31).wrapping_add(index) % SLOTS];
        if key.is_none() || slot.key != key || slot.comm != comm {
            slot.key = key;
            comm.clone_into(&mut slot.comm);
            slot.text.clear();
            prefix.write(event, self.time_format, &mut slot.text);
        }
        text.bytes.text(&slot.text);
        if event.fields.contains(Fields::TIME) {
            self.time_format.finish(time, text);
        }
    }
}

pub(crate) struct Prefix<'a> {
    pub(crate) comm: &'a [u8],
    pub(crate) pid: i32,
    pub(crate) tid: i32,
    pub(crate) cpu: u32,
    pub(crate) time: u64,
    pub(crate) kind: RecordKind,
    pub(crate) misc: u16,
}

impl Prefix<'_> {
    #[inline(never)]
    fn write(&self, event: &EventPlan, time_format: TimeFormat, line: &mut Vec<u8>) {
        let fields = event.fields;
        if fields.contains(Fields::COMM) {
            if event.is_narrow {
                line.right(&printable(&self.comm[..self.comm.len().min(8)]), 8);
            } else {
                line.right(&printable(self.comm), if event.shows_stack { 0 } else { 16 });
            }
            line.push(b' ');
        }
        if fields.contains(Fields::PID | Fields::TID) {
            line.decimal(self.pid, 7);
            line.push(b'/');
            let start = line.len();
            line.decimal(self.tid, 0);
            line.pad(line.len() - start, 7);
            line.push(b' ');
        } else if fields.intersects(Fields::PID | Fields::TID) {
            line.decimal(if fields.contains(Fields::PID) { self.pid } else { self.tid }, 7);
            line.push(b' ');
        }
        if fields.contains(Fields::CPU) && event.is_narrow {
            line.decimal(self.cpu, 3);
            line.push(b' ');
        } else if fields.contains(Fields::CPU) {
            line.push(b'[');
            line.zero_padded(self.cpu.into(), 3);
            line.text(b"] ");
        }
        if fields.contains(Fields::MISC) {
            self.write_misc(line);
        }
        if let Some(clock) = &event.wall_clock {
            clock.write(self.time, line);
        }
        if fields.contains(Fields::TIME) {
            time_format.start(self.time, line);
        }
    }

    fn write_misc(&self, line: &mut Vec<u8>) {
        let level = match CpuMode((self.misc & 7) as u8) {
            CpuMode::KERNEL => "K",
            CpuMode::USER => "U",
            CpuMode::HYPERVISOR => "H",
            CpuMode::GUEST_KERNEL => "G",
            CpuMode::GUEST_USER => "g",
            _ => "",
        };
        let detail = match (self.kind, self.misc >> 13 & 3) {
            (RecordKind::MMAP | RecordKind::MMAP2, 1 | 3) => "M",
            (RecordKind::COMM, 1 | 3) => "E",
            (RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE, 1) => "S",
            (RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE, 3) => "Sp",
            _ => "",
        };
        line.text(level.as_bytes());
        line.text(detail.as_bytes());
        line.pad(level.len() + detail.len(), 6);
    }
}
