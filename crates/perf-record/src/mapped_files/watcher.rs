//! Takes hold of files the moment that they are mapped.
//!
//! A buffer has one threshold for waking its reader, and the samples' must be high. So mappings are
//! reported once more, to small buffers that wake a thread for every record. Those records are not
//! kept, and losing some costs only promptness.

use std::convert::Infallible;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use event_spec::Event;
use perfdata_format::{AttrFlags, Framer, Metadata, Record, SampleType};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::holder::Holder;
use crate::Plan;
use crate::counters::Counters;
use crate::plan::PlannedGroup;

const BUFFER_PAGES: usize = 8;
const REMEMBERED_FORKS: usize = 1024;

#[derive(Debug)]
pub(crate) struct Watcher {
    counters: Counters,
    framer: Framer,
}

/// The running thread, which ends when this is dropped.
pub(super) struct Watching(Option<(PipeWriter, JoinHandle<()>)>);

impl Watcher {
    /// Without one, files are found when the samples' buffers are drained.
    pub(crate) fn open(plan: &Plan, threads: &[u32]) -> Option<Self> {
        let tracker = plan.events().find(|event| event.attr.flags.contains(AttrFlags::MMAP2));
        let tracker = &tracker.filter(|_| !plan.options.no_build_ids)?.attr;
        let shared = AttrFlags::BUILD_ID | AttrFlags::INHERIT | AttrFlags::USE_CLOCKID;
        let mut event = Event::dummy();
        let attr = &mut event.attr;
        attr.flags |= tracker.flags & shared | AttrFlags::MMAP | AttrFlags::MMAP2;
        attr.flags |= AttrFlags::TASK | AttrFlags::SAMPLE_ID_ALL | AttrFlags::WATERMARK;
        (attr.sample_type, attr.clockid) = (SampleType::TIME, tracker.clockid);
        attr.wakeup_events = 1;
        let mut metadata = Metadata::default();
        metadata.events.push(perfdata_format::Event::new("", attr.clone(), Vec::new()));

        let (events, cpus) = (vec![event], plan.host.online_cpus.clone());
        let group = PlannedGroup { name: None, events, cpus, cgroup: None, is_tracker: true };
        let counters = Counters::open_apart(plan, &group, threads, BUFFER_PAGES)
            .inspect_err(|error| log::debug!("mappings will not be seen at once: {error}"));
        Some(Self { counters: counters.ok()?, framer: Framer::new(&metadata) })
    }

    pub(super) fn start(self, holder: Arc<Holder>) -> Option<Watching> {
        let (stopped, stop) = io::pipe().ok()?;
        let watch = move || self.watch(&holder, &stopped);
        let thread = thread::Builder::new().name("mappings".into()).spawn(watch).ok()?;
        Some(Watching(Some((stop, thread))))
    }

    fn watch(mut self, holder: &Holder, stopped: &PipeReader) {
        // A parent usually outlives a brief process, and has the same files.
        let mut parents = [(0, 0); REMEMBERED_FORKS];
        let slot = |pid: i32| pid as usize % REMEMBERED_FORKS;
        let mut bytes = Vec::new();
        while self.wait(stopped) {
            bytes.clear();
            for ring in self.counters.rings() {
                let Ok(()) = ring.drain(|records| {
                    bytes.extend_from_slice(records);
                    Ok::<_, Infallible>(())
                });
            }
            for record in self.framer.records(&bytes) {
                if let Ok(Record::Fork(task)) = record.parse()
                    && task.pid != task.ppid
                {
                    parents[slot(task.pid)] = (task.pid, task.ppid);
                }
            }
            for record in self.framer.records(&bytes) {
                if let Ok(Record::Mmap(mmap)) = record.parse() {
                    let (child, parent) = parents[slot(mmap.pid)];
                    holder.hold(&mmap, record.time(), (child == mmap.pid).then_some(parent));
                }
            }
        }
    }

    /// Sleeps until there may be records, and says whether to go on.
    fn wait(&mut self, stopped: &PipeReader) -> bool {
        let (buffers, sentinels): (Vec<_>, Vec<_>) = self.counters.sentinels().unzip();
        let all = [stopped.as_fd()].into_iter().chain(sentinels);
        let mut polled: Vec<_> =
            all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let result = rustix::event::poll(&mut polled, None);
        let states: Vec<_> = polled.iter().map(PollFd::revents).collect();
        self.counters.retire_ended(&buffers, &states[1..]);
        matches!(result, Ok(_) | Err(Errno::INTR)) && states[0].is_empty()
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
