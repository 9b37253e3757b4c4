//! Which runtimes a process has had, and when. Samples are unwound well after the process has moved on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::programs::RuntimeFile;
use crate::runtime::{Runtime, lock};

/// A runtime in a process.
pub(super) struct Attachment {
    pub(super) file: Arc<RuntimeFile>,
    pub(super) bias: u64,
    /// What the eBPF program needs, if that reads it.
    pub(super) thread_pointer: Option<u32>,
    pub(super) runtime: Option<Mutex<Box<dyn Runtime>>>,
}

impl Attachment {
    pub(super) fn with_runtime<T>(&self, act: impl FnOnce(&mut dyn Runtime) -> T) -> Option<T> {
        Some(act(&mut **lock(self.runtime.as_ref()?)))
    }
}

pub(super) type Attachments = Arc<[Arc<Attachment>]>;

/// Records come from several buffers, so a change may be learnt of after a later one.
#[derive(Default)]
pub(super) struct History {
    since: BTreeMap<u64, Attachments>,
    /// When its first thread ended, which the others may outlive.
    ended: Option<u64>,
    /// Whether the eBPF program has been told of it.
    pub(super) has_settings: bool,
}

impl History {
    pub(super) fn at(&self, time: u64) -> Attachments {
        self.since
            .range(..=time)
            .next_back()
            .map(|(_, known)| Arc::clone(known))
            .unwrap_or_default()
    }

    pub(super) fn set(&mut self, time: u64, attachments: Attachments) {
        self.since.insert(time, attachments);
    }

    /// A new process has this number from `time` on, or the process runs a new program.
    pub(super) fn begin(&mut self, time: u64, attachments: impl FnOnce() -> Attachments) {
        self.since.entry(time).or_insert_with(attachments);
        self.ended.take_if(|ended| *ended < time);
    }

    pub(super) fn end(&mut self, time: u64) {
        if self.since.range(time..).next().is_none() {
            self.ended = Some(time);
        }
    }

    /// One that was there at several times comes once for each.
    pub(super) fn attachments(&self) -> impl Iterator<Item = Arc<Attachment>> {
        self.since.values().flat_map(|attachments| attachments.iter().cloned())
    }

    /// Says whether anything is left that matters.
    pub(super) fn forget_before(&mut self, time: u64, is_gone: impl FnOnce() -> bool) -> bool {
        while self.since.range(..=time).nth(1).is_some() {
            self.since.pop_first();
        }
        let is_settled = self.since.range(time..).next().is_none();
        let has_ended = self.ended.is_some_and(|ended| ended < time);
        !(is_settled && (self.at(time).is_empty() || has_ended && is_gone()))
    }
}
