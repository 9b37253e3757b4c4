//! Which thread each CPU was running.

use foldhash::HashMap;

use crate::stream::Stream;

/// A process and a thread, each -1 if it is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub(crate) pid: i32,
    pub(crate) tid: i32,
}

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    /// By CPU, each thread with the time from which it ran.
    turns: HashMap<i32, Vec<(u64, Task)>>,
    /// By thread.
    processes: HashMap<i32, i32>,
}

impl Task {
    pub(crate) const UNKNOWN: Self = Self { pid: -1, tid: -1 };
}

impl Schedule {
    pub(crate) fn note_thread(&mut self, task: Task) {
        self.processes.insert(task.tid, task.pid);
    }

    pub(crate) fn note_turn(&mut self, cpu: i32, time: u64, task: Task) {
        self.turns.entry(cpu).or_default().push((time, task));
    }

    /// Puts the turns in order, once all have been noted.
    pub(crate) fn finish(&mut self) {
        for turns in self.turns.values_mut() {
            turns.sort_by_key(|&(time, _)| time);
            turns.dedup_by_key(|&mut (_, task)| task);
        }
    }

    pub(crate) fn task_of_thread(&self, tid: i32) -> Task {
        Task { pid: self.processes.get(&tid).copied().unwrap_or(tid), tid }
    }

    /// Whose trace a stream has at `time`, and the time at which that next changes.
    pub(crate) fn task_at(&self, stream: &Stream, time: u64) -> (Task, u64) {
        let turns = self.turns.get(&stream.cpu).map_or(&[][..], Vec::as_slice);
        let begun = turns.partition_point(|&(start, _)| start <= time);
        // A trace starts just before the record that tells of that, so the first turn reaches back.
        let current = begun.saturating_sub(1);
        let until = turns.get(current + 1).map_or(u64::MAX, |&(start, _)| start);
        (turns.get(current).map_or_else(|| self.task_of_thread(stream.tid), |turn| turn.1), until)
    }
}
