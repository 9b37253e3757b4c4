//! The open events of a recording, with the buffers that they write to.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::BorrowedFd;

use event_spec::Event;
use perf_events::Workload;
use perfdata_format::{Attr, AttrFlags, SampleType};

use crate::losses::Losses;
use crate::plan::{TRACKER, TRACKING};
use crate::trace::TraceBuffers;
use crate::tracking::{self, Tracker};
use crate::{Error, Plan};
use event_targets::sampling::Buffers;
use event_targets::sampling::{Counters, Extras, Opened, Role, Switching};

/// Room for a sample, besides its copy of the stack.
const SAMPLE_ROOM: usize = 4 << 10;
/// The tracker's buffers are a quarter of the samples', and at least this large if memory allows.
const USUAL_TRACKING_BUFFER: usize = 512 << 10;
/// Below this, the samples' buffers give up memory for them.
const SMALL_TRACKING_BUFFER: usize = 32 << 10;

#[derive(Debug)]
pub(crate) struct Sampling {
    pub(crate) counters: Counters,
    buffers: Buffers,
    pub(crate) traces: TraceBuffers,
    /// The threads whose own buffers can fill no more.
    ended: BTreeSet<u32>,
}

/// What a descriptor that is waited for belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Watched {
    Buffer(u32),
    TraceWriter(usize),
}

impl Sampling {
    /// Opens the plan, and leaves it as it was opened.
    pub(crate) fn open(
        plan: &mut Plan,
        workload: Option<&Workload>,
        prepare: &dyn Fn(&Event, &Opened) -> Result<(), event_targets::Error>,
    ) -> Result<(Self, Tracker), Error> {
        let mut notes = Vec::new();
        let companions = plan.companions();
        // The file says that a planned event reports mappings, but the tracker does that for it.
        let delegated = if plan.tracks_apart() { TRACKING } else { AttrFlags::empty() };
        let extras = Extras { delegated, companions: &|_| companions.clone(), prepare };
        let mut counters = Counters::open(&mut plan.placed, workload, &extras, &mut notes)?;
        let is_tracker = |opened: &mut Opened| opened.role == TRACKER;
        let trackers: Vec<_> = counters.all.extract_if(.., is_tracker).collect();

        // These come first, as the other buffers can shrink to fit.
        let traces = TraceBuffers::map(plan, &counters)?;
        let first_attr = &plan.placed.groups[0].events[0].attr;
        let planned = counters.all.iter().filter(|opened| writes_records(opened));
        let mut buffers = unmapped_buffers(plan, first_attr, planned)?;
        let mut tracking_buffers = unmapped_buffers(plan, &plan.tracker_attr(), trackers.iter())?;
        let pages = map(plan, &mut buffers, &mut tracking_buffers)?;
        if pages < std::mem::replace(&mut plan.buffer_pages, pages) {
            notes.push(format!("locked memory is short, so buffers have {pages} pages"));
        }
        notes.sort();
        notes.dedup();
        if !notes.is_empty() {
            log::warn!("{}", notes.join("; "));
        }

        let sampling = Self { counters, buffers, traces, ended: BTreeSet::new() };
        sampling.connect(|switching| switching != Switching::AtOutput)?;
        Ok((sampling, Tracker::new(plan.tracker_attr(), trackers, tracking_buffers)))
    }

    pub(crate) fn switch(&mut self, enables: bool) -> Result<(), event_targets::Error> {
        self.traces.note_switch(enables);
        self.counters.switch_in_kernel(enables)?;
        if enables {
            return self.connect_inherited();
        }
        let mut inherited = self.writers(|switching| switching == Switching::AtOutput);
        inherited
            .try_for_each(|opened| opened.counter.disconnect())
            .map_err(event_targets::Error::Control)
    }

    pub(crate) fn take_snapshot(&mut self) -> Result<(), event_targets::Error> {
        self.traces.take_snapshot(&self.counters).map_err(event_targets::Error::Control)
    }

    /// Turns the events off for good.
    pub(crate) fn stop(&mut self) -> Result<(), event_targets::Error> {
        self.counters.stop()?;
        self.traces.stop(&self.counters).map_err(event_targets::Error::Control)
    }

    /// All that a workload's events need, as its `exec` enables them.
    pub(crate) fn connect_inherited(&self) -> Result<(), event_targets::Error> {
        self.connect(|switching| switching == Switching::AtOutput)
    }

    fn connect(&self, is_chosen: impl Fn(Switching) -> bool) -> Result<(), event_targets::Error> {
        let connect = |opened: &Opened| self.buffers.connect(opened.buffer_key, &opened.counter);
        self.writers(is_chosen).try_for_each(connect).map_err(event_targets::Error::Control)
    }

    fn writers(&self, is_chosen: impl Fn(Switching) -> bool) -> impl Iterator<Item = &Opened> {
        let all = self.counters.all.iter();
        all.filter(move |opened| writes_records(opened) && is_chosen(opened.switching))
    }

    /// Passes on all that is waiting, as runs of whole records.
    pub(crate) fn drain(
        &mut self,
        losses: &mut Losses,
        consume: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let writers = self.counters.all.iter().filter(|opened| !opened.is_trace);
        losses.drain(&mut self.buffers, writers, consume)
    }

    /// A descriptor to wait on for each buffer that can still fill.
    pub(crate) fn files(&self) -> impl Iterator<Item = (Watched, BorrowedFd<'_>)> {
        let buffers = self.buffers.files().filter(|(key, _)| !self.ended.contains(key));
        let traces = self.traces.files(&self.counters);
        (buffers.map(|(key, file)| (Watched::Buffer(key), file)))
            .chain(traces.map(|(writer, file)| (Watched::TraceWriter(writer), file)))
    }

    /// Leaves a buffer whose descriptor has hung up out of [`files`](Self::files).
    pub(crate) fn retire(&mut self, watched: Watched) {
        match watched {
            Watched::Buffer(key) => drop(self.ended.insert(key)),
            Watched::TraceWriter(writer) => self.traces.retire(writer),
        }
    }

    /// The event, ID and count of each counter that has lost samples, after the last drain.
    ///
    /// Linux 7.3 adds to a clock's count the periods that passed while its timer was late, as it
    /// often is in a virtual machine. No sample was taken for those, and no buffer would help.
    pub(crate) fn lost_samples(&self, plan: &Plan) -> Vec<(usize, u64, u64)> {
        let (mut lost, mut skipped) = (Vec::new(), 0);
        for opened in &self.counters.all {
            let count = opened.counter.read().ok().and_then(|reading| reading.lost);
            let (Role::Planned(event), Some(count @ 1..)) = (opened.role, count) else { continue };
            let ring = self.buffers.rings.get(&opened.buffer_key);
            if opened.is_clock && ring.is_none_or(|ring| ring.least_room() >= longest_record(plan))
            {
                skipped += count;
            } else {
                lost.push((event, opened.counter.id(), count));
            }
        }
        if skipped > 0 {
            log::debug!("the kernel's timer was late, and skipped {skipped} sampling periods");
        }
        lost
    }
}

fn writes_records(opened: &Opened) -> bool {
    matches!(opened.role, Role::Planned(_)) && !opened.is_trace
}

/// The most room that a record in the samples' buffers can need.
pub(crate) fn longest_record(plan: &Plan) -> u64 {
    /// Registers, branches and the values of a group.
    const OTHER_FIELDS: u64 = 2 << 10;
    /// The kernel's limit on a tracepoint's fields.
    const TRACEPOINT_FIELDS: u64 = 8 << 10;
    let longest = |event: &Event| {
        let has = |field| u64::from(event.attr.sample_type.contains(field));
        if event.is_bpf_output() {
            return u16::MAX.into();
        }
        OTHER_FIELDS
            + u64::from(event.attr.sample_stack_user)
            + has(SampleType::CALLCHAIN) * 8 * u64::from(plan.placed.host.max_stack)
            + has(SampleType::RAW) * TRACEPOINT_FIELDS
    };
    let mapping = if plan.tracks_apart() { 0 } else { tracking::LONGEST_RECORD };
    plan.events().map(longest).fold(mapping, u64::max)
}

fn unmapped_buffers<'a>(
    plan: &Plan,
    attr: &Attr,
    writers: impl Iterator<Item = &'a Opened>,
) -> Result<Buffers, Error> {
    let keys: BTreeSet<u32> = writers.map(|opened| opened.buffer_key).collect();
    let buffers = if plan.options.per_thread {
        Buffers::for_threads(attr, keys.into_iter())
    } else {
        Buffers::for_cpus(attr, keys.into_iter())
    };
    buffers.map_err(Error::Control)
}

/// Shares out the memory that the user may lock, and gives the pages of the samples' buffers.
fn map(plan: &Plan, samples: &mut Buffers, tracking: &mut Buffers) -> Result<usize, Error> {
    let in_pages = |bytes: usize| bytes.div_ceil(plan.placed.host.page_size).next_power_of_two();
    let copy = plan.events().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
    let wanted = plan.buffer_pages;
    let fewest = in_pages(SAMPLE_ROOM + copy as usize).min(wanted);
    let exhausted = |cause| Error::NoLockedMemory { cause };

    if plan.options.buffer_size.is_some()
        && let Err(cause) = samples.map_largest(wanted, wanted)
    {
        samples.map_largest(wanted, fewest).map_err(exhausted)?;
        return Err(Error::Buffer { pages: wanted, cause });
    }
    let mut pages = wanted;
    loop {
        pages = samples.map_largest(pages, fewest).map_err(exhausted)?;
        let can_give_way = pages > fewest;
        let least = if can_give_way { in_pages(SMALL_TRACKING_BUFFER) } else { 1 };
        match tracking.map_largest(in_pages(USUAL_TRACKING_BUFFER).max(pages / 4), least) {
            Ok(_) => return Ok(pages),
            Err(_) if can_give_way => pages /= 2,
            Err(cause) => return Err(exhausted(cause)),
        }
    }
}
