//! What a reader must know before a file that begins in the middle of a recording: the threads that
//! are alive, their mappings, the kernel's added code, and the cgroups.
//!
//! It is worked out from the records, not from /proc, which knows only the present. What has ended
//! is forgotten, so that its size does not grow with the recording's length.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::HashSet;
use perfdata_format::{
    Comm, CpuMode, Framer, LossCause, Lost, Metadata, Mmap, RawRecord, Record, RecordBuffer,
    RecordKind, SampleId, Task,
};

use super::queue::Queue;
use crate::machine::{LivingProcess, Threads};

const KINDS: [RecordKind; 10] = [
    RecordKind::MMAP,
    RecordKind::MMAP2,
    RecordKind::COMM,
    RecordKind::FORK,
    RecordKind::EXIT,
    RecordKind::NAMESPACES,
    RecordKind::CGROUP,
    RecordKind::KSYMBOL,
    RecordKind::BPF_EVENT,
    RecordKind::LOST,
];
/// `PERF_BPF_EVENT_PROG_UNLOAD`.
const PROGRAM_UNLOADED: u16 = 2;

/// Follows a recorder's records, and restates what still holds of them.
#[doc(hidden)]
pub struct ProcessSnapshot {
    framer: Framer,
    /// The records of the present round that matter.
    round: Vec<u8>,
    /// Those that an earlier one, from another CPU's buffer, may yet have to precede.
    unsettled: Queue,
    state: State,
}

#[derive(Default)]
struct State {
    threads: Threads<MappingRecords>,
    kernel: MappingRecords,
    mapping_count: u64,
    /// Records that hold until they are revoked, by their type and subject.
    unrevoked: BTreeMap<(u32, u64), Box<[u8]>>,
    /// The cause of the first loss that may have left all this wrong.
    doubt: Option<LossCause>,
}

/// By start and end, each with its number: a later one hides the part of another that it overlaps.
type MappingRecords = BTreeMap<(u64, u64), (u64, Arc<[u8]>)>;

impl ProcessSnapshot {
    pub fn new(metadata: &Metadata) -> Self {
        let (round, unsettled, state) = Default::default();
        Self { framer: Framer::new(metadata), round, unsettled, state }
    }

    /// Takes records that later files will not have.
    pub fn note(&mut self, records: &[u8]) {
        for record in self.framer.records(records).filter(|record| KINDS.contains(&record.kind())) {
            self.round.extend_from_slice(record.bytes());
        }
    }

    pub fn end_round(&mut self) {
        let block = self.framer.block(std::mem::take(&mut self.round));
        self.unsettled.open_block(block.clone());
        let mut start = 0;
        for record in block.records() {
            let end = start + record.bytes().len() as u32;
            self.unsettled.push(start, end, record.time().unwrap_or(0));
            start = end;
        }
        self.unsettled.close_block();
        self.unsettled.finish_round();
        while self.unsettled.pop(|_, _, record| self.state.apply(&record)) {}
    }

    /// Writes it as a recorder that started now would.
    pub fn write(&self, out: &mut RecordBuffer) -> io::Result<()> {
        self.write_chosen(|_| true, |_| true, out)
    }

    /// The same for only some processes, and for those of their mappings whose starts are chosen.
    pub fn write_part(
        &self,
        processes: &HashSet<i32>,
        is_chosen: impl Fn(u64) -> bool,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        // The fork of one of them may not have been applied yet.
        let parent = |record: RawRecord<'_>| match record.parse() {
            Ok(Record::Fork(task)) => Some(task.ppid),
            _ => None,
        };
        let parents = HashSet::from_iter(self.unapplied().filter_map(parent));
        self.write_chosen(|pid| processes.contains(&pid) || parents.contains(&pid), is_chosen, out)
    }

    /// Shows `visit` the mappings of living processes whose starts are chosen.
    pub fn for_each_mapping(
        &self,
        is_chosen: impl Fn(u64) -> bool,
        mut visit: impl FnMut(&Mmap<'_>),
    ) {
        for process in self.state.threads.living() {
            let chosen = process.space.iter().filter(|((start, _), _)| is_chosen(*start));
            for record in chosen.flat_map(|(_, (_, bytes))| self.framer.records(bytes)) {
                if let Ok(Record::Mmap(mmap)) = record.parse() {
                    visit(&mmap);
                }
            }
        }
    }

    /// Those that are alive.
    pub fn processes(&self) -> Vec<u32> {
        self.state.threads.living().filter_map(|process| process.pid.try_into().ok()).collect()
    }

    /// Whether records that it needs may have been lost.
    pub fn is_doubtful(&self) -> bool {
        self.state.doubt.is_some()
    }

    fn unapplied(&self) -> impl Iterator<Item = RawRecord<'_>> {
        self.unsettled.waiting().chain(self.framer.records(&self.round))
    }

    fn write_chosen(
        &self,
        is_chosen_process: impl Fn(i32) -> bool,
        is_chosen_start: impl Fn(u64) -> bool,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        self.write_mappings(self.state.kernel.values(), None, out)?;
        for process in self.state.threads.living().filter(|it| is_chosen_process(it.pid)) {
            write_threads(&process, out)?;
            let chosen = process.space.iter().filter(|((start, _), _)| is_chosen_start(*start));
            self.write_mappings(chosen.map(|(_, mapping)| mapping), Some(process.pid), out)?;
        }
        self.state.unrevoked.values().for_each(|record| out.bytes.extend_from_slice(record));

        let mut doubt = self.state.doubt;
        for record in self.unapplied() {
            if record.kind() == RecordKind::LOST {
                doubt = doubt.or(doubt_of(&record));
            } else {
                out.bytes.extend_from_slice(record.bytes());
            }
        }
        // It counts nothing, as the file that had the loss has counted it.
        let nothing = Lost { id: 0, lost: 0 };
        doubt.map_or(Ok(()), |cause| out.write_loss(0, nothing, cause, &SampleId::default()))
    }

    /// `owner` is the process that has them now, which may have inherited them.
    fn write_mappings<'m>(
        &self,
        mappings: impl Iterator<Item = &'m (u64, Arc<[u8]>)>,
        owner: Option<i32>,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        let mut in_order = Vec::from_iter(mappings);
        in_order.sort_by_key(|(number, _)| number);
        for record in in_order.iter().flat_map(|(_, bytes)| self.framer.records(bytes)) {
            if let Ok(Record::Mmap(mut mmap)) = record.parse() {
                (mmap.pid, mmap.tid) = owner.map_or((mmap.pid, mmap.tid), |pid| (pid, pid));
                out.write_record(&Record::Mmap(mmap))?;
            }
        }
        Ok(())
    }
}

impl State {
    fn apply(&mut self, raw: &RawRecord<'_>) {
        match raw.parse() {
            Ok(Record::Mmap(mmap)) => self.map(&mmap, raw),
            Ok(Record::Comm(comm)) => {
                self.threads.set_comm(comm.pid, comm.tid, comm.comm);
                if comm.is_exec {
                    *self.threads.space(comm.pid, comm.tid) = Arc::default();
                }
            }
            Ok(Record::Fork(task)) => self.threads.fork(&task),
            Ok(Record::Exit(task)) => {
                self.unrevoked.remove(&(RecordKind::NAMESPACES.0, task.tid as u64));
                self.threads.exit(&task);
            }
            Ok(Record::Lost(_)) => self.doubt = self.doubt.or(doubt_of(raw)),
            Ok(Record::Namespaces(namespaces)) => self.hold(namespaces.tid as u64, true, raw),
            Ok(Record::Cgroup(cgroup)) => self.hold(cgroup.id, true, raw),
            Ok(Record::Ksymbol(symbol)) => self.hold(symbol.addr, !symbol.is_unregister(), raw),
            Ok(Record::BpfEvent(event)) => {
                self.hold(event.id.into(), event.kind != PROGRAM_UNLOADED, raw);
            }
            _ => {}
        }
    }

    fn hold(&mut self, subject: u64, is_in_force: bool, record: &RawRecord<'_>) {
        let key = (record.kind().0, subject);
        if is_in_force {
            self.unrevoked.insert(key, record.bytes().into());
        } else {
            self.unrevoked.remove(&key);
        }
    }

    fn map(&mut self, mmap: &Mmap<'_>, record: &RawRecord<'_>) {
        let mappings = if mmap.cpu_mode == CpuMode::USER {
            Arc::make_mut(self.threads.space(mmap.pid, mmap.tid))
        } else {
            &mut self.kernel
        };
        let (start, end) = (mmap.addr, mmap.addr.saturating_add(mmap.len));
        let is_hidden = |&(_, old_end): &(u64, u64), _: &mut _| old_end <= end;
        mappings.extract_if((start, 0)..(end, 0), is_hidden).for_each(drop);
        self.mapping_count += 1;
        mappings.insert((start, end), (self.mapping_count, record.bytes().into()));
    }
}

fn doubt_of(lost: &RawRecord<'_>) -> Option<LossCause> {
    Some(LossCause::from_misc(lost.misc())).filter(|cause| cause.casts_doubt_on_names())
}

fn write_threads(
    process: &LivingProcess<'_, MappingRecords>,
    out: &mut RecordBuffer,
) -> io::Result<()> {
    let pid = process.pid;
    for &(tid, name) in &process.threads {
        let ppid = if tid == pid { process.parent } else { pid };
        let task = Task { pid, ppid, tid, ptid: ppid, time: 0, is_preexisting: true };
        out.write_record(&Record::Fork(task))?;
        if let Some(comm) = name {
            out.write_record(&Record::Comm(Comm { pid, tid, comm, is_exec: false }))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use perfdata_format::{Attr, Event};

    use super::*;

    #[test]
    fn a_child_keeps_what_it_inherited_and_what_has_ended_is_forgotten() -> io::Result<()> {
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", Attr::default(), vec![1]));
        let encode = |records: &[Record<'_>]| {
            let mut buffer = RecordBuffer::new(&metadata);
            records.iter().try_for_each(|record| buffer.write_record(record)).map(|()| buffer.bytes)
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
        ];
        let mut snapshot = ProcessSnapshot::new(&metadata);
        snapshot.note(&encode(&history)?);
        snapshot.end_round();

        let found = |pid| Record::Fork(Task { is_preexisting: true, ..task(pid, 1) });
        let expected = [
            found(2),
            comm(2, b"make", false),
            map(2, 0, 100, b"cut"),
            map(2, 0, 50, b"top"),
            found(3),
            comm(3, b"cc", false),
        ];
        let mut written = RecordBuffer::new(&metadata);
        snapshot.write(&mut written)?;
        assert_eq!(written.bytes, encode(&expected)?);
        Ok(())
    }
}
