//! The threads that a recording tells of, with their names.
//!
//! Tracepoints number threads as the kernel does, and all other records as the recorder's PID
//! namespace does. Where the two turn out to differ, names come from the tracepoints alone.

use std::ops::Index;

use foldhash::HashMap;
use perf_session::printable_text;

use super::Selection;
use super::events::Task;

/// A thread's position in [`Threads`]. A number that is used again gives a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ThreadId(u32);

#[derive(Default)]
pub(super) struct Thread {
    pub(super) tid: i32,
    pub(super) pid: Option<i32>,
    pub(super) parent: Option<i32>,
    /// Safe to print.
    pub(super) name: String,
    /// As `name[tid]`, or as `name[tid/pid]` if those differ.
    pub(super) label: String,
    /// Counts the times that it was named.
    pub(super) namings: u32,
    pub(super) is_selected: bool,
    is_descendant: bool,
    /// Whether a record has named it. Those know more than tracepoints, such as a worker's queue.
    has_recorded_name: bool,
    raw_name: Vec<u8>,
}

pub(super) struct Threads<'s> {
    selection: &'s Selection,
    all: Vec<Thread>,
    by_tid: HashMap<i32, ThreadId>,
    /// By their numbers in the recorder's namespace, once those are known not to be the kernel's.
    in_namespace: Option<HashMap<i32, ThreadId>>,
}

/// A value for each thread, which starts as the default.
#[derive(Default)]
pub(super) struct ByThread<T>(Vec<T>);

impl Thread {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.tid == 0
    }

    fn rename(&mut self, name: &[u8]) {
        name.clone_into(&mut self.raw_name);
        self.name = printable_text(name);
        self.namings = self.namings.wrapping_add(1);
    }

    /// Brings up to date what follows from its name and numbers.
    fn settle(&mut self, selection: &Selection) {
        let Self { name, tid, .. } = &*self;
        self.label = match self.pid {
            _ if self.is_idle() => name.clone(),
            Some(pid) if pid != *tid => format!("{name}[{tid}/{pid}]"),
            _ => format!("{name}[{tid}]"),
        };
        self.is_selected = selection.has_thread(self.pid, self.tid, self.is_descendant);
    }
}

impl<'s> Threads<'s> {
    pub(super) fn new(selection: &'s Selection) -> Self {
        Self { selection, all: Vec::new(), by_tid: HashMap::default(), in_namespace: None }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ThreadId, &Thread)> {
        (0..).map(ThreadId).zip(&self.all)
    }

    pub(super) fn are_in_namespace(&self) -> bool {
        self.in_namespace.is_some()
    }

    /// Each CPU has its own, all with the number 0.
    pub(super) fn add_idle(&mut self) -> ThreadId {
        let id = self.add(0);
        self.name(id, b"swapper");
        id
    }

    /// The thread that a tracepoint is about. `guess` saves a search if it is right.
    #[inline(always)]
    pub(super) fn of_task(&mut self, task: Task<'_>, guess: Option<ThreadId>) -> ThreadId {
        let id = match guess.filter(|&id| self[id].tid == task.tid) {
            Some(id) => id,
            None => self.by_tid.get(&task.tid).copied().unwrap_or_else(|| {
                let id = self.add(task.tid);
                self.by_tid.insert(task.tid, id);
                id
            }),
        };
        if !self[id].has_recorded_name {
            self.follow_name(id, task);
        }
        id
    }

    /// Whether a thread belongs to a recorder, as far as names tell.
    pub(super) fn is_recorder(&self, id: ThreadId) -> bool {
        let first = self[id].pid.and_then(|pid| self.of_sample(pid)).unwrap_or(id);
        matches!(self[first].name.as_str(), "perf" | "perf-cli")
    }

    /// The thread that a sample was taken in, if its number tells.
    #[inline]
    pub(super) fn of_sample(&self, tid: i32) -> Option<ThreadId> {
        self.with_tid(tid).filter(|_| !self.are_in_namespace())
    }

    /// The latest thread to have this number of the kernel's.
    #[inline]
    pub(super) fn with_tid(&self, tid: i32) -> Option<ThreadId> {
        self.by_tid.get(&tid).copied()
    }

    /// Takes note that a sample and its tracepoint gave one thread different numbers.
    pub(super) fn discover_namespace(&mut self) {
        self.in_namespace = Some(std::mem::take(&mut self.by_tid));
    }

    /// Learns from the numbers in a sample that the thread took.
    #[inline]
    pub(super) fn identify(&mut self, id: ThreadId, pid: i32, tid: i32) {
        if self[id].pid.is_some() || pid <= 0 || tid <= 0 {
            return;
        }
        match &self.in_namespace {
            None => {
                let thread = &mut self.all[id.0 as usize];
                thread.pid = Some(pid);
                thread.settle(self.selection);
            }
            Some(known) => {
                let is_descendant = known.get(&tid).is_some_and(|&twin| self[twin].is_descendant);
                self.all[id.0 as usize].is_selected |=
                    self.selection.has_thread(Some(pid), tid, is_descendant);
            }
        }
    }

    pub(super) fn note_comm(&mut self, pid: i32, tid: i32, name: &[u8]) {
        let id = self.of_record(tid, false);
        self.all[id.0 as usize].pid = Some(pid);
        self.name(id, name);
    }

    pub(super) fn note_fork(&mut self, fork: &perfdata_format::Task) {
        let parent = self.recorded().get(&fork.ptid).copied().map(|parent| &self[parent]);
        let root = self.selection.descendants_of;
        let is_descendant = parent.is_some_and(|parent| parent.is_descendant)
            || root == Some(fork.ppid) && root != Some(fork.pid);
        let inherited = parent.filter(|it| it.has_recorded_name).map(|it| it.raw_name.clone());

        let id = self.of_record(fork.tid, !fork.is_preexisting);
        let thread = &mut self.all[id.0 as usize];
        (thread.pid, thread.parent) = (Some(fork.pid), Some(fork.ptid));
        thread.is_descendant = is_descendant;
        match inherited {
            Some(name) if !thread.has_recorded_name => self.name(id, &name),
            _ => thread.settle(self.selection),
        }
    }

    fn recorded(&mut self) -> &mut HashMap<i32, ThreadId> {
        self.in_namespace.as_mut().unwrap_or(&mut self.by_tid)
    }

    fn of_record(&mut self, tid: i32, is_new: bool) -> ThreadId {
        if let Some(&id) = self.recorded().get(&tid).filter(|_| !is_new) {
            return id;
        }
        let id = self.add(tid);
        self.recorded().insert(tid, id);
        id
    }

    #[cold]
    fn add(&mut self, tid: i32) -> ThreadId {
        let mut thread = Thread { tid, ..Thread::default() };
        thread.settle(self.selection);
        self.all.push(thread);
        ThreadId(self.all.len() as u32 - 1)
    }

    fn name(&mut self, id: ThreadId, name: &[u8]) {
        let thread = &mut self.all[id.0 as usize];
        thread.has_recorded_name = true;
        thread.rename(name);
        thread.settle(self.selection);
    }

    #[inline(never)]
    fn follow_name(&mut self, id: ThreadId, task: Task<'_>) {
        let thread = &mut self.all[id.0 as usize];
        if thread.raw_name != task.name() {
            let was_selected = thread.is_selected;
            thread.rename(task.name());
            thread.settle(self.selection);
            thread.is_selected |= was_selected;
        }
    }
}

impl Index<ThreadId> for Threads<'_> {
    type Output = Thread;

    #[inline]
    fn index(&self, id: ThreadId) -> &Thread {
        &self.all[id.0 as usize]
    }
}

impl<T> ByThread<T> {
    pub(super) fn iter(&self) -> impl Iterator<Item = (ThreadId, &T)> {
        (0..).map(ThreadId).zip(&self.0)
    }

    #[inline]
    pub(super) fn get(&self, id: ThreadId) -> Option<&T> {
        self.0.get(id.0 as usize)
    }

    #[inline]
    pub(super) fn entry(&mut self, id: ThreadId) -> &mut T
    where
        T: Default,
    {
        entry(&mut self.0, id.0)
    }
}

/// The value at a position, such as a CPU's number, in a list that grows to have it.
#[inline]
pub(super) fn entry<T: Default>(values: &mut Vec<T>, position: u32) -> &mut T {
    #[cold]
    fn grow<T: Default>(values: &mut Vec<T>, len: usize) {
        values.resize_with(len, T::default);
    }
    let position = position as usize;
    if position >= values.len() {
        grow(values, position + 1);
    }
    &mut values[position]
}
