//! The records of mappings, forks and names, which have buffers and a thread of their own.
//!
//! Without one of these records every later sample of a process may get a wrong name. So samples
//! must not be able to crowd them out, and a slow disk must not hold up their draining.

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter};
use std::mem;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use event_targets::sampling::{Readiness, wait_for};
use perfdata_format::{Attr, Framer, LossCause, Metadata, RawRecord};

use crate::losses::Losses;
use event_targets::sampling::Buffers;
use event_targets::sampling::Opened;

/// A mapping with the longest path.
pub(crate) const LONGEST_RECORD: u64 = 4096 + 256;
/// With this much waiting for the recorder, the buffers are left to fill.
const WAITING_LIMIT: usize = 64 << 20;

/// The events and their buffers, before anything is written to those.
#[derive(Debug)]
pub(crate) struct Tracker {
    counters: Vec<Opened>,
    buffers: Buffers,
    metadata: Metadata,
}

/// A tracker at work. Its thread ends when this is dropped.
pub(crate) struct Tracking {
    shared: Arc<Shared>,
    /// For its records, which alone have times if the samples have none.
    pub(crate) framer: Framer,
    targets_ended: PipeReader,
    thread: Option<(PipeWriter, JoinHandle<()>)>,
}

struct Shared {
    counters: Vec<Opened>,
    inbox: Mutex<Inbox>,
}

struct Inbox {
    buffers: Buffers,
    losses: Losses,
    waiting: Vec<u8>,
}

impl Tracker {
    pub(crate) fn new(attr: Attr, counters: Vec<Opened>, buffers: Buffers) -> Self {
        let ids = counters.iter().map(|opened| opened.counter.id()).collect();
        let mut metadata = Metadata::default();
        metadata.events.push(perfdata_format::Event::new("", attr, ids));
        Self { counters, buffers, metadata }
    }

    pub(crate) fn ids(&self) -> &[u64] {
        &self.metadata.events[0].ids
    }

    /// Most records are also shown to `observe` the moment that they arrive.
    pub(crate) fn start(
        self,
        observe: impl FnMut(&[RawRecord<'_>]) + Send + 'static,
    ) -> io::Result<Tracking> {
        let Self { counters, buffers, metadata } = self;
        for opened in &counters {
            buffers.connect(opened.buffer_key, &opened.counter)?;
        }
        let [framer, threads_framer] = [(); 2].map(|()| Framer::new(&metadata));
        let losses = Losses::new(metadata, LossCause::TrackingBufferFull, LONGEST_RECORD);
        let inbox = Mutex::new(Inbox { buffers, losses, waiting: Vec::new() });
        let shared = Arc::new(Shared { counters, inbox });

        let (stopped, stop) = io::pipe()?;
        let (targets_ended, targets_live) = io::pipe()?;
        let for_thread = Arc::clone(&shared);
        let thread = thread::Builder::new().name("mappings".into()).spawn(move || {
            for_thread.follow(&threads_framer, &stopped, observe);
            drop(targets_live);
        })?;
        Ok(Tracking { shared, framer, targets_ended, thread: Some((stop, thread)) })
    }
}

impl Tracking {
    /// All the records since the last call.
    pub(crate) fn take(&self) -> Vec<u8> {
        mem::take(&mut self.shared.drain().waiting)
    }

    /// Hung up once the target threads, and all that they passed their events to, have ended.
    pub(crate) fn targets_ended(&self) -> BorrowedFd<'_> {
        self.targets_ended.as_fd()
    }
}

impl Drop for Tracking {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

impl Shared {
    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn drain(&self) -> MutexGuard<'_, Inbox> {
        let mut inbox = self.inbox();
        inbox.fill(&self.counters);
        inbox
    }

    fn follow(
        &self,
        framer: &Framer,
        stopped: &PipeReader,
        mut observe: impl FnMut(&[RawRecord<'_>]),
    ) {
        let mut writers = BTreeMap::<u32, Vec<BorrowedFd<'_>>>::new();
        for opened in &self.counters {
            writers.entry(opened.buffer_key).or_default().push(opened.counter.as_fd());
        }
        let mut writers = Vec::from_iter(writers.into_values());
        while !writers.is_empty() && wait(&mut writers, stopped) {
            let mut inbox = self.inbox();
            let known = inbox.waiting.len();
            if known < WAITING_LIMIT {
                inbox.fill(&self.counters);
            }
            let news = inbox.waiting[known..].to_vec();
            drop(inbox);
            observe(&Vec::from_iter(framer.records(&news)));
        }
    }
}

impl Inbox {
    fn fill(&mut self, counters: &[Opened]) {
        let keep = |records: &[u8]| {
            self.waiting.extend_from_slice(records);
            Ok(())
        };
        // Only a record of over 64 KB could fail, and those of loss have under 100 bytes.
        self.losses.drain(&mut self.buffers, counters.iter(), keep).ok();
    }
}

/// Sleeps until there may be records, and says whether to go on. A buffer wakes all its writers, so
/// one of each is waited for, and is replaced when its thread and that one's heirs have ended.
fn wait(writers_by_buffer: &mut Vec<Vec<BorrowedFd<'_>>>, stopped: &PipeReader) -> bool {
    let sentinels = writers_by_buffer.iter().filter_map(|writers| writers.last().copied());
    let files = [stopped.as_fd()].into_iter().chain(sentinels);
    let Ok(states) = wait_for(files, None) else { return false };
    for (writers, state) in writers_by_buffer.iter_mut().zip(&states[1..]) {
        if *state == Readiness::HungUp {
            writers.pop();
        }
    }
    writers_by_buffer.retain(|writers| !writers.is_empty());
    states[0] == Readiness::Idle
}
