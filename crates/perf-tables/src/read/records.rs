//! Writes samples as records, after those that give their threads and cgroups names.

use std::io;

use foldhash::HashMap;
use perfdata_format::{
    Cgroup, Comm, CpuMode, Metadata, Mmap, Record, RecordBuffer, Sample, SampleId, Task,
};

use super::events::id_of;

/// The parent of a thread whose real one is not known.
const NO_THREAD: i32 = -1;

pub(super) struct RecordWriter {
    pub(super) buffer: RecordBuffer,
    /// It changes with the host, as each has its own numbers for threads.
    pub(super) host: usize,
    /// By their numbers.
    threads: HashMap<i32, Thread>,
    cgroups: HashMap<String, u64>,
}

struct Thread {
    host: usize,
    pid: i32,
    comm: Option<String>,
    /// Of its process, if it is the first thread of that.
    executable: Option<String>,
}

impl RecordWriter {
    pub(super) fn new(metadata: &Metadata) -> Self {
        let (threads, cgroups) = Default::default();
        Self { buffer: RecordBuffer::new(metadata), host: 0, threads, cgroups }
    }

    /// `sample` has its process and its thread.
    #[inline]
    pub(super) fn sample(
        &mut self,
        event: usize,
        mut sample: Sample<'_>,
        comm: &str,
        executable: Option<&str>,
    ) -> io::Result<()> {
        let (pid, tid) = (sample.pid.unwrap_or(NO_THREAD), sample.tid.unwrap_or(NO_THREAD));
        let host = self.host;
        let is_named = |thread: &Thread| {
            (thread.host, thread.pid, thread.comm.as_deref()) == (host, pid, Some(comm))
        };
        let runs_it = |thread: &Thread| {
            (thread.host, thread.pid, thread.executable.as_deref()) == (host, pid, executable)
        };
        if !self.threads.get(&pid).map_or(executable.is_none(), runs_it) {
            self.start_program(pid, executable, comm)?;
        }
        if !self.threads.get(&tid).is_some_and(is_named) {
            self.name_thread(pid, tid, comm)?;
        }
        (sample.id, sample.pid, sample.tid) = (Some(id_of(event)), Some(pid), Some(tid));
        self.buffer.write_event_record(event, &Record::Sample(sample), &SampleId::default())
    }

    /// Gives its ID.
    pub(super) fn cgroup(&mut self, path: &str) -> io::Result<u64> {
        if let Some(&id) = self.cgroups.get(path) {
            return Ok(id);
        }
        let id = self.cgroups.len() as u64 + 1;
        self.cgroups.insert(path.to_owned(), id);
        self.buffer.write_record(&Record::Cgroup(Cgroup { id, path: path.as_bytes() }))?;
        Ok(id)
    }

    /// A reader takes the first file that is mapped after an `exec` for the program.
    fn start_program(&mut self, pid: i32, executable: Option<&str>, comm: &str) -> io::Result<()> {
        let first = self.claim(pid, pid)?;
        first.executable = executable.map(str::to_owned);
        let comm = first.comm.get_or_insert_with(|| comm.to_owned()).clone();
        let exec = Comm { pid, tid: pid, comm: comm.as_bytes(), is_exec: true };
        self.buffer.write_record(&Record::Comm(exec))?;
        let Some(path) = executable else { return Ok(()) };
        let mut mmap = Mmap::default();
        (mmap.cpu_mode, mmap.pid, mmap.tid) = (CpuMode::USER, pid, pid);
        (mmap.len, mmap.filename) = (1, path.as_bytes());
        self.buffer.write_record(&Record::Mmap(mmap))
    }

    fn name_thread(&mut self, pid: i32, tid: i32, comm: &str) -> io::Result<()> {
        self.claim(pid, pid)?;
        self.claim(pid, tid)?.comm = Some(comm.to_owned());
        let comm = Comm { pid, tid, comm: comm.as_bytes(), is_exec: false };
        self.buffer.write_record(&Record::Comm(comm))
    }

    /// A number that another host or process has had takes a fork to be told apart.
    fn claim(&mut self, pid: i32, tid: i32) -> io::Result<&mut Thread> {
        let host = self.host;
        let thread =
            self.threads.entry(tid).or_insert(Thread { host, pid, comm: None, executable: None });
        if (thread.host, thread.pid) != (host, pid) && tid != NO_THREAD {
            let fork = Task { pid, tid, ppid: NO_THREAD, ptid: NO_THREAD, ..Task::default() };
            self.buffer.write_record(&Record::Fork(fork))?;
            (thread.comm, thread.executable) = (None, None);
        }
        (thread.host, thread.pid) = (host, pid);
        Ok(thread)
    }
}
