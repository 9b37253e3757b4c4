//! What a reader must know before a file that begins in the middle of a recording: the threads that
//! are alive, their mappings, the kernel's added code, and the cgroups.
//!
//! It is worked out from the records, not from /proc, which knows only the present. What has ended
//! is forgotten, so that its size does not grow with the recording's length.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use perfdata_format::{
    Comm, CpuMode, Framer, LossCause, RawRecord, Record, RecordKind, Task, Writer,
};

use crate::bpf_programs::PROGRAM_UNLOADED;

const KINDS: [RecordKind; 9] = [
    RecordKind::MMAP,
    RecordKind::MMAP2,
    RecordKind::COMM,
    RecordKind::FORK,
    RecordKind::EXIT,
    RecordKind::NAMESPACES,
    RecordKind::CGROUP,
    RecordKind::KSYMBOL,
    RecordKind::BPF_EVENT,
];

#[derive(Default)]
pub(super) struct Setting {
    /// By process, the kernel being -1.
    processes: BTreeMap<i32, Process>,
    /// Records that stand until they are revoked, by their type and subject.
    standing: BTreeMap<(u32, u64), Box<[u8]>>,
    /// Records that an earlier one, from another CPU's buffer, may yet have to precede.
    unsettled: Vec<(u64, Box<[u8]>)>,
    /// The latest time of any record, now and at the end of the round before.
    latest: u64,
    latest_before: u64,
    mapping_count: u64,
    /// A record of the first loss that may have left all this wrong.
    doubt: Option<Vec<u8>>,
}

#[derive(Default)]
struct Process {
    parent: i32,
    /// The name of each thread that is alive, where it is known.
    threads: BTreeMap<i32, Option<Arc<[u8]>>>,
    /// By start and end, and shared with the parent until either changes them.
    mappings: Arc<BTreeMap<(u64, u64), Mapping>>,
}

#[derive(Clone)]
struct Mapping {
    /// A later one hides the part of an earlier one that it overlaps.
    order: u64,
    record: Arc<[u8]>,
}

impl Setting {
    /// Takes the records that later files will not have.
    pub(super) fn note(&mut self, framer: &Framer, records: &[u8]) {
        for record in framer.records(records) {
            let time = record.time().unwrap_or(0);
            self.latest = self.latest.max(time);
            if record.kind() == RecordKind::LOST {
                if LossCause::from_misc(record.misc()).casts_doubt_on_names() {
                    self.doubt.get_or_insert_with(|| without_count(&record));
                }
            } else if KINDS.contains(&record.kind()) {
                self.unsettled.push((time, record.bytes().into()));
            } else if record.kind() == RecordKind::FINISHED_ROUND {
                self.settle(framer);
            }
        }
    }

    fn settle(&mut self, framer: &Framer) {
        self.unsettled.sort_by_key(|&(time, _)| time);
        let count = self.unsettled.partition_point(|&(time, _)| time <= self.latest_before);
        let later = self.unsettled.split_off(count);
        for (_, bytes) in std::mem::replace(&mut self.unsettled, later) {
            framer.records(&bytes).for_each(|record| self.apply(&record));
        }
        self.latest_before = self.latest;
    }

    fn apply(&mut self, raw: &RawRecord<'_>) {
        let (kind, Ok(record)) = (raw.kind(), raw.parse()) else { return };
        let (subject, stands) = match record {
            Record::Mmap(mmap) => {
                return self.map(mmap.pid, mmap.addr, mmap.addr.saturating_add(mmap.len), raw);
            }
            Record::Comm(comm) => return self.rename(&comm),
            Record::Fork(task) => return self.fork(&task),
            Record::Exit(task) => return self.exit(&task),
            Record::Namespaces(namespaces) => (namespaces.tid as u64, true),
            Record::Cgroup(cgroup) => (cgroup.id, true),
            Record::Ksymbol(symbol) => (symbol.addr, !symbol.is_unregister()),
            Record::BpfEvent(event) => (event.id.into(), event.kind != PROGRAM_UNLOADED),
            _ => return,
        };
        match stands {
            true => self.standing.insert((kind.0, subject), raw.bytes().into()),
            false => self.standing.remove(&(kind.0, subject)),
        };
    }

    fn map(&mut self, pid: i32, start: u64, end: u64, record: &RawRecord<'_>) {
        let mappings = Arc::make_mut(&mut self.processes.entry(pid).or_default().mappings);
        mappings.extract_if((start, 0)..(end, 0), |hidden, _| hidden.1 <= end).for_each(drop);
        self.mapping_count += 1;
        let mapping = Mapping { order: self.mapping_count, record: record.bytes().into() };
        mappings.insert((start, end), mapping);
    }

    fn rename(&mut self, comm: &Comm<'_>) {
        let process = self.processes.entry(comm.pid).or_default();
        if comm.is_exec {
            *process = Process { parent: process.parent, ..Process::default() };
        }
        process.threads.insert(comm.tid, Some(comm.comm.into()));
    }

    fn fork(&mut self, task: &Task) {
        let parent = self.processes.get(&task.ppid).filter(|_| !task.is_preexisting);
        let name = parent.and_then(|parent| parent.threads.get(&task.ptid)?.clone());
        if task.pid == task.tid {
            let mappings = parent.map(|parent| Arc::clone(&parent.mappings)).unwrap_or_default();
            let process = Process { parent: task.ppid, mappings, ..Process::default() };
            self.processes.insert(task.pid, process);
        }
        self.processes.entry(task.pid).or_default().threads.insert(task.tid, name);
    }

    fn exit(&mut self, task: &Task) {
        self.standing.remove(&(RecordKind::NAMESPACES.0, task.tid as u64));
        if let Some(process) = self.processes.get_mut(&task.pid)
            && process.threads.remove(&task.tid).is_some()
            && process.threads.is_empty()
        {
            self.processes.remove(&task.pid);
        }
    }

    /// Writes it as a recorder that started now would.
    pub(super) fn write(&self, framer: &Framer, to: &mut Writer<impl Write>) -> io::Result<()> {
        for (&pid, process) in &self.processes {
            process.write(pid, framer, to)?;
        }
        self.doubt.iter().try_for_each(|record| to.write_bytes(record))?;
        self.standing.values().try_for_each(|record| to.write_bytes(record))?;
        self.unsettled.iter().try_for_each(|(_, record)| to.write_bytes(record))
    }
}

/// A record of loss that counts nothing, as the file that had it has counted it.
fn without_count(lost: &RawRecord<'_>) -> Vec<u8> {
    const COUNT: std::ops::Range<usize> = 16..24;
    let mut bytes = lost.bytes().to_vec();
    bytes.get_mut(COUNT).unwrap_or_default().fill(0);
    bytes
}

impl Process {
    fn write(&self, pid: i32, framer: &Framer, to: &mut Writer<impl Write>) -> io::Result<()> {
        // Thread numbers wrap around, and a reader must meet the first thread first.
        let (first, others): (Vec<_>, Vec<_>) = self.threads.iter().partition(|it| *it.0 == pid);
        for (&tid, name) in first.into_iter().chain(others) {
            let ppid = if tid == pid { self.parent } else { pid };
            let task = Task { pid, ppid, tid, ptid: ppid, time: 0, is_preexisting: true };
            to.write_record(&Record::Fork(task))?;
            if let Some(comm) = name {
                to.write_record(&Record::Comm(Comm { pid, tid, comm, is_exec: false }))?;
            }
        }
        let mut mappings: Vec<_> = self.mappings.values().collect();
        mappings.sort_by_key(|mapping| mapping.order);
        for record in mappings.iter().flat_map(|mapping| framer.records(&mapping.record)) {
            if let Ok(Record::Mmap(mut mmap)) = record.parse() {
                if mmap.cpu_mode == CpuMode::USER {
                    (mmap.pid, mmap.tid) = (pid, pid);
                }
                to.write_record(&Record::Mmap(mmap))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use perfdata_format::{Attr, Event, Metadata, Mmap};

    use super::*;

    #[test]
    fn a_child_keeps_what_it_inherited_and_what_has_ended_is_forgotten() -> io::Result<()> {
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", Attr::default(), vec![1]));
        let framer = Framer::new(&metadata);
        let encode = |write: &dyn Fn(&mut Writer<Vec<u8>>) -> io::Result<()>| {
            let mut writer = Writer::pipe(Vec::new(), metadata.clone())?;
            let start = writer.bytes_written() as usize;
            write(&mut writer)?;
            io::Result::Ok(writer.finish()?.split_off(start))
        };
        let comm = |pid, comm, is_exec| Record::Comm(Comm { pid, tid: pid, comm, is_exec });
        let task = |pid, ppid| Task { pid, ppid, tid: pid, ptid: ppid, ..Task::default() };
        let map = |pid, addr, len, filename| {
            let mut mmap = Mmap::default();
            (mmap.cpu_mode, mmap.pid, mmap.tid) = (CpuMode::USER, pid, pid);
            (mmap.addr, mmap.len, mmap.filename) = (addr, len, filename);
            Record::Mmap(mmap)
        };
        let history = [
            comm(1, b"make", true),
            map(1, 0, 100, b"cut"),
            map(1, 10, 10, b"hidden"),
            map(1, 0, 50, b"top"),
            Record::Fork(task(2, 1)),
            Record::Fork(task(3, 1)),
            comm(3, b"cc", true),
            Record::Exit(task(1, 0)),
            Record::FinishedRound,
        ];
        let mut setting = Setting::default();
        setting
            .note(&framer, &encode(&|to| history.iter().try_for_each(|it| to.write_record(it)))?);

        let found = |pid| Record::Fork(Task { is_preexisting: true, ..task(pid, 1) });
        let expected = [
            found(2),
            comm(2, b"make", false),
            map(2, 0, 100, b"cut"),
            map(2, 0, 50, b"top"),
            found(3),
            comm(3, b"cc", false),
        ];
        assert_eq!(
            encode(&|to| setting.write(&framer, to))?,
            encode(&|to| expected.iter().try_for_each(|it| to.write_record(it)))?
        );
        Ok(())
    }
}
