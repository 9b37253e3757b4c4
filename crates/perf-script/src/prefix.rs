//! How every line starts: who, where and when.

use perf_session::printable;
use perfdata_format::{CpuMode, RecordKind};

use crate::digits::Line;
use crate::fields::Fields;
use crate::output::{Text, TimeFormat};
use crate::plan::EventPlan;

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
    #[inline]
    pub(crate) fn write(&self, event: &EventPlan, time_format: TimeFormat, text: &mut Text) {
        let (fields, line) = (event.fields, &mut text.bytes);
        if fields.contains(Fields::COMM) {
            line.right(&printable(self.comm), if event.shows_stack { 0 } else { 16 });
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
        if fields.contains(Fields::CPU) {
            line.push(b'[');
            line.zero_padded(self.cpu.into(), 3);
            line.text(b"] ");
        }
        if fields.contains(Fields::MISC) {
            self.write_misc(line);
        }
        if fields.contains(Fields::TIME) {
            time_format.write(self.time, text);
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
