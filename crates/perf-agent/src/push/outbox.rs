//! The requests that wait for the server, as files that outlive the agent.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, mem};

use perf_export::{Draft, ReadableBy};

use super::Request;
use crate::clock::Moment;
use crate::metrics::Metrics;
use crate::{Error, Options, PushFormat};

/// Engines pass over a name that begins with an underscore.
const FOLDER: &str = "_outbox";
const BLOCK_SIZE: u64 = 4096;
/// While the disk is full, requests wait in this much memory.
const ROOM_IN_MEMORY: usize = 4 << 20;

pub(crate) struct Outbox {
    folder: PathBuf,
    /// That of the files in the format that is being sent.
    extension: &'static str,
    queue: Mutex<Queue>,
    changed: Condvar,
    metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Queue {
    /// Oldest first.
    waiting: VecDeque<Entry>,
    /// Those that an earlier agent has left for a server of another format. Oldest first.
    set_aside: VecDeque<Entry>,
    /// Whether the first waiting one is on its way to the server.
    is_sending: bool,
    /// The sum over those that are files.
    bytes: u64,
    /// Files are numbered, as the time of day may go back.
    next_number: u64,
    is_closed: bool,
    is_abandoned: bool,
}

enum Entry {
    File { path: PathBuf, bytes: u64, made: Moment },
    Memory(Request),
}

impl Outbox {
    /// Finds what an earlier agent left, which counts towards the size even if nothing is to be sent.
    pub(crate) fn open(options: &Options, metrics: Arc<Metrics>) -> Result<Self, Error> {
        let folder = options.folder.join(FOLDER);
        let failed = |source| Error::File { path: folder.clone(), source };
        let format = options.push.as_ref().map(|push| push.format);
        let extension = if format == Some(PushFormat::Pyroscope) { "pprof" } else { "otlp" };
        let mut queue = Queue::default();
        for (number, path, status) in numbered_files(&folder).map_err(failed)? {
            queue.next_number = number.saturating_add(1);
            let is_usable = path.extension().is_some_and(|found| found == extension);
            let made = status.modified().map_or_else(|_| Moment::now(), Moment::at);
            let bytes = status.len().next_multiple_of(BLOCK_SIZE);
            let entry = Entry::File { path, bytes, made };
            if format.is_none() || is_usable {
                queue.push(entry);
            } else {
                queue.bytes += bytes;
                queue.set_aside.push_back(entry);
            }
        }
        if let count @ 1.. = queue.set_aside.len() {
            log::warn!("{count} requests wait for a server of another format, and are not sent");
        }
        let folder = std::path::absolute(&folder).map_err(failed)?;
        let outbox =
            Self { folder, extension, queue: Mutex::new(queue), changed: Condvar::new(), metrics };
        outbox.announce(outbox.queue());
        Ok(outbox)
    }

    /// Only one thread may call this.
    pub(crate) fn add(&self, request: Request) {
        let number = self.queue().next_number;
        let path = self.folder.join(format!("{number:012}.{}", self.extension));
        let written = self.write(&path, &request);
        let mut queue = self.queue();
        queue.next_number += 1;
        match written {
            Ok(()) => {
                let bytes = (request.0.len() as u64).next_multiple_of(BLOCK_SIZE);
                queue.push(Entry::File { path, bytes, made: Moment::now() });
            }
            Err(_) if queue.bytes_in_memory() < ROOM_IN_MEMORY => {
                queue.push(Entry::Memory(request))
            }
            Err(error) => self.metrics.count_unsent(1, &format!("it cannot wait on disk: {error}")),
        }
        self.announce(queue);
    }

    /// What its files take of the disk.
    pub(crate) fn bytes(&self) -> u64 {
        self.queue().bytes
    }

    /// Makes room, and says whether it could.
    pub(crate) fn drop_oldest(&self) -> bool {
        self.drop_one(|_| true, "the folder has reached its size limit")
    }

    pub(crate) fn drop_older_than(&self, age: Duration) {
        let is_old =
            |entry: &Entry| matches!(entry, Entry::File { made, .. } if made.is_older_than(age));
        while self.drop_one(is_old, "it is older than samples are kept") {}
    }

    fn drop_one(&self, may_go: impl Fn(&Entry) -> bool, reason: &str) -> bool {
        let mut queue = self.queue();
        let position = usize::from(queue.is_sending);
        let entry = if queue.set_aside.front().is_some_and(&may_go) {
            queue.set_aside.pop_front()
        } else if queue.waiting.get(position).is_some_and(&may_go) {
            queue.waiting.remove(position)
        } else {
            return false;
        };
        queue.discard(entry);
        self.metrics.count_unsent(1, reason);
        self.announce(queue);
        true
    }

    /// Waits for a request, which stays here. There is none once the outbox is closed and empty.
    pub(super) fn oldest(&self) -> Option<Request> {
        loop {
            let is_idle = |queue: &mut Queue| queue.waiting.is_empty() && !queue.is_closed;
            let queue = self.changed.wait_while(self.queue(), is_idle);
            let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
            let read = match queue.waiting.front().filter(|_| !queue.is_abandoned)? {
                Entry::File { path, .. } => fs::read(path).map(Request),
                Entry::Memory(request) => Ok(request.clone()),
            };
            match read {
                Ok(request) => {
                    queue.is_sending = true;
                    return Some(request);
                }
                Err(error) => {
                    self.metrics.count_unsent(1, &format!("its file cannot be read: {error}"))
                }
            }
            queue.remove_first();
            self.announce(queue);
        }
    }

    /// The server has accepted or refused it.
    pub(super) fn remove_oldest(&self) {
        let mut queue = self.queue();
        queue.is_sending = false;
        queue.remove_first();
        self.announce(queue);
    }

    /// Sleeps before the next attempt, and says whether the closing cut that short.
    pub(super) fn put_back_for(&self, pause: Duration) -> bool {
        let mut queue = self.queue();
        queue.is_sending = false;
        let waited = self.changed.wait_timeout_while(queue, pause, |queue| !queue.is_closed);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    /// Nothing more will be added.
    pub(super) fn close(&self) {
        let mut queue = self.queue();
        queue.is_closed = true;
        self.announce(queue);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.queue().is_closed
    }

    /// Nothing more is to be sent. The files stay for the next agent.
    pub(super) fn abandon(&self) {
        let mut queue = self.queue();
        queue.is_abandoned = true;
        let in_memory =
            queue.waiting.iter().filter(|entry| matches!(entry, Entry::Memory(_))).count();
        if in_memory > 0 {
            self.metrics.count_unsent(in_memory as u64, "it could not wait on disk");
        }
    }

    fn write(&self, path: &Path, request: &Request) -> io::Result<()> {
        ReadableBy::Owner.create_folder(&self.folder)?;
        let draft = Draft::new(path.to_owned(), ReadableBy::Owner)?;
        draft.file().write_all(&request.0)?;
        draft.file().sync_data()?;
        draft.publish()
    }

    fn announce(&self, queue: MutexGuard<'_, Queue>) {
        self.metrics.backlog.set(queue.waiting.len() as u64);
        self.metrics.backlog_bytes.set(queue.bytes);
        mem::drop(queue);
        self.changed.notify_all();
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    fn push(&mut self, entry: Entry) {
        if let Entry::File { bytes, .. } = entry {
            self.bytes += bytes;
        }
        self.waiting.push_back(entry);
    }

    fn remove_first(&mut self) {
        let entry = self.waiting.pop_front();
        self.discard(entry);
    }

    fn discard(&mut self, entry: Option<Entry>) {
        if let Some(Entry::File { path, bytes, .. }) = entry {
            self.bytes -= bytes;
            // At worst the next agent sends it again.
            fs::remove_file(path).ok();
        }
    }

    fn bytes_in_memory(&self) -> usize {
        let size =
            |entry: &Entry| if let Entry::Memory(request) = entry { request.0.len() } else { 0 };
        self.waiting.iter().map(size).sum()
    }
}

/// Each with its number, in order.
fn numbered_files(folder: &Path) -> io::Result<Vec<(u64, PathBuf, fs::Metadata)>> {
    let mut files = Vec::new();
    for entry in
        if folder.exists() { Some(fs::read_dir(folder)?) } else { None }.into_iter().flatten()
    {
        let path = entry?.path();
        if let Some(number) = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok()) {
            let status = path.metadata()?;
            files.push((number, path, status));
        }
    }
    files.sort_by_key(|(number, ..)| *number);
    Ok(files)
}
