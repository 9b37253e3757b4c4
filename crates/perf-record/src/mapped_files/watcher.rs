//! Takes hold of files the moment that they are mapped, while their processes still exist.

use std::sync::Arc;

use perfdata_format::{RawRecord, Record};

use super::holder::Holder;

const REMEMBERED_FORKS: usize = 1024;

pub(crate) struct Watcher {
    /// Absent if build IDs are not wanted.
    holder: Option<Arc<Holder>>,
    /// Recent children and their parents. A parent usually outlives a brief process, and has the
    /// same files.
    forks: Box<[(i32, i32); REMEMBERED_FORKS]>,
}

impl Watcher {
    pub(super) fn new(holder: Option<Arc<Holder>>) -> Self {
        Self { holder, forks: Box::new([(0, 0); REMEMBERED_FORKS]) }
    }

    pub(crate) fn observe(&mut self, records: &[RawRecord<'_>]) {
        let Some(holder) = &self.holder else { return };
        let slot = |pid: i32| pid as usize % REMEMBERED_FORKS;
        for record in records {
            if let Ok(Record::Fork(task)) = record.parse()
                && task.pid != task.ppid
            {
                self.forks[slot(task.pid)] = (task.pid, task.ppid);
            }
        }
        for record in records {
            if let Ok(Record::Mmap(mmap)) = record.parse()
                && !mmap.is_data
            {
                let (child, parent) = self.forks[slot(mmap.pid)];
                holder.hold(&mmap, record.time(), (child == mmap.pid).then_some(parent));
            }
        }
    }
}
