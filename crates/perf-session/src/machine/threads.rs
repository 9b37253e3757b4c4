//! The threads and processes that a recording has told of so far.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use perfdata_format::Task;

use super::AddressSpace;

/// Samples can follow their thread's exit, so the threads that ended last are remembered.
const ENDED_THREADS_KEPT: usize = 4096;

/// Each process has a `Space`, which says what it has mapped.
#[derive(Default)]
pub(crate) struct Threads<Space = AddressSpace> {
    threads: HashMap<i32, Thread>,
    processes: HashMap<i32, Process<Space>>,
    ended: VecDeque<i32>,
    /// How many of those have ended since [`forget_long_ended`](Self::forget_long_ended).
    lately_ended: usize,
    forks: u64,
}

/// Numbers are used again, so a thread and its process are also known by the forks that made them.
/// Those count from 1, and 0 stands for one that the recording does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Births {
    pub(crate) thread: u64,
    pub(crate) process: u64,
}

struct Thread {
    /// -1 until a record says.
    pid: i32,
    comm: Option<Arc<[u8]>>,
    has_ended: bool,
    birth: u64,
}

#[derive(Default)]
struct Process<Space> {
    space: Arc<Space>,
    parent: i32,
    thread_count: usize,
    birth: u64,
}

/// A process that has threads left.
pub(crate) struct LivingProcess<'a, Space> {
    pub(crate) pid: i32,
    pub(crate) parent: i32,
    /// Each with its name, if that is known. The first thread comes first.
    pub(crate) threads: Vec<(i32, Option<&'a [u8]>)>,
    pub(crate) space: &'a Space,
}

impl<Space: Default> Threads<Space> {
    /// A thread's name, or `:TID` if it has none yet.
    pub(crate) fn comm(&mut self, pid: i32, tid: i32) -> Arc<[u8]> {
        match &self.thread(pid, tid).comm {
            Some(comm) => Arc::clone(comm),
            None => format!(":{tid}").into_bytes().into(),
        }
    }

    pub(crate) fn set_comm(&mut self, pid: i32, tid: i32, comm: &[u8]) {
        let thread = self.thread(pid, tid);
        thread.comm = Some(comm.into());
        // An exec in another thread ends the first one, and then goes on under its number.
        thread.has_ended = false;
    }

    pub(crate) fn births(&mut self, pid: i32, tid: i32) -> Births {
        let &mut Thread { pid, birth, .. } = self.thread(pid, tid);
        let process = self.processes.get(&pid).map_or(0, |process| process.birth);
        Births { thread: birth, process }
    }

    pub(crate) fn space(&mut self, pid: i32, tid: i32) -> &mut Arc<Space> {
        let pid = self.thread(pid, tid).pid;
        &mut self.processes.entry(pid).or_default().space
    }

    pub(crate) fn fork(&mut self, task: &Task) {
        // A thread of that number in another process is one whose exit was lost.
        if self.threads.get(&task.ptid).is_some_and(|parent| ![task.ppid, -1].contains(&parent.pid))
        {
            self.forget(task.ptid);
        }
        let comm = self.thread(task.ppid, task.ptid).comm.clone();
        let inherited = Arc::clone(self.space(task.ppid, task.ptid));
        let births = self.births_by(task);
        self.forget(task.tid);
        let thread = self.thread(task.pid, task.tid);
        (thread.comm, thread.birth) = (comm, births.thread);
        self.processes.entry(task.pid).or_default().birth = births.process;
        if task.pid != task.ppid && task.pid == task.tid {
            self.processes.entry(task.pid).or_default().parent = task.ppid;
            *self.space(task.pid, task.tid) =
                if task.is_preexisting { Arc::default() } else { inherited };
        }
    }

    /// The births of the thread that a fork tells of.
    fn births_by(&mut self, task: &Task) -> Births {
        // A recorder may list a running thread more than once.
        if task.is_preexisting && !self.thread(task.pid, task.tid).has_ended {
            return self.births(task.pid, task.tid);
        }
        self.forks += 1;
        let process = if task.pid == task.tid {
            self.forks
        } else {
            self.processes.get(&task.pid).map_or(0, |process| process.birth)
        };
        Births { thread: self.forks, process }
    }

    pub(crate) fn exit(&mut self, task: &Task) {
        self.thread(task.pid, task.tid).has_ended = true;
        self.ended.push_back(task.tid);
        self.lately_ended += 1;
        self.keep_ended(ENDED_THREADS_KEPT);
    }

    /// Forgets those that had ended by the last call.
    pub(crate) fn forget_long_ended(&mut self) {
        let lately_ended = std::mem::take(&mut self.lately_ended);
        self.keep_ended(lately_ended);
    }

    pub(crate) fn has_process(&self, pid: i32) -> bool {
        self.processes.contains_key(&pid)
    }

    fn keep_ended(&mut self, most: usize) {
        while self.ended.len() > most
            && let Some(oldest) = self.ended.pop_front()
        {
            if self.threads.get(&oldest).is_some_and(|thread| thread.has_ended) {
                self.forget(oldest);
            }
        }
    }

    /// In order of their numbers. A thread that is known only as another's parent is left out.
    pub(crate) fn living(&self) -> impl Iterator<Item = LivingProcess<'_, Space>> {
        let mut by_process = BTreeMap::<i32, Vec<_>>::new();
        for (&tid, thread) in self.threads.iter().filter(|(_, thread)| !thread.has_ended) {
            by_process.entry(thread.pid).or_default().push((tid, thread.comm.as_deref()));
        }
        by_process.into_iter().filter_map(|(pid, mut threads)| {
            threads.iter().find(|(tid, name)| *tid != 0 && name.is_some())?;
            // Thread numbers wrap around.
            threads.sort_unstable_by_key(|&(tid, _)| (tid != pid, tid));
            let Process { parent, space, .. } = self.processes.get(&pid)?;
            Some(LivingProcess { pid, parent: *parent, threads, space: &**space })
        })
    }

    fn thread(&mut self, pid: i32, tid: i32) -> &mut Thread {
        let thread = self.threads.entry(tid).or_insert_with(|| {
            let comm = (tid == 0).then(|| b"swapper".as_slice().into());
            Thread { pid: -1, comm, has_ended: false, birth: 0 }
        });
        if thread.pid == -1 && pid != -1 {
            thread.pid = pid;
            self.processes.entry(pid).or_default().thread_count += 1;
        }
        thread
    }

    fn forget(&mut self, tid: i32) {
        let Some(thread) = self.threads.remove(&tid).filter(|thread| thread.pid != -1) else {
            return;
        };
        let process = self.processes.entry(thread.pid).or_default();
        process.thread_count = process.thread_count.saturating_sub(1);
        if process.thread_count == 0 {
            self.processes.remove(&thread.pid);
        }
    }
}
