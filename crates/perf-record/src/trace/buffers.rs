//! The open events of a trace, and their buffers.
//!
//! Only an event that traces can have an AUX area, so these buffers belong to the first such event
//! on each CPU or thread. The ring beside each area gets the kernel's records about the trace.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::{io, mem};

use event_targets::sampling::{Buffers, Counters, Opened, Role};
use perf_events::{AuxArea, Counter, Ring, TraceKind, time_stamp_counter};
use perfdata_format::{Framer, LossCause, Metadata, TracePiece, TracePreamble};

use super::gaps::Gaps;
use super::snapshot::Progress;
use super::{Snapshots, address_filter, planning, preamble};
use crate::losses::Losses;
use crate::{Error, Plan};

/// `PERF_RECORD_AUX` with the longest trailer.
const LONGEST_RECORD: u64 = 80;
const LARGEST_RING: usize = 512 << 10;

/// It is empty if the plan has no trace.
#[derive(Debug, Default)]
pub(crate) struct TraceBuffers {
    /// By the number of the CPU or thread.
    areas: BTreeMap<u32, Area>,
    rings: Buffers,
    /// Present once the recording has started.
    accounts: Option<(Losses, Framer)>,
    pages: usize,
    snapshots: Option<Snapshots>,
    /// Intel PT's decoders join snapshots where they overlap. SPE's would count samples twice.
    repeats_old_bytes: bool,
    is_on: bool,
    /// The positions among the counters of the writers whose threads have ended.
    ended: BTreeSet<usize>,
    /// Read, and not yet stored.
    pieces: Vec<TracePiece>,
    has_had_pieces: bool,
    gaps: Gaps,
}

#[derive(Debug)]
struct Area {
    memory: AuxArea,
    /// Positions among the counters. The owner is first.
    writers: Vec<usize>,
    tid: Option<u32>,
    cpu: Option<u32>,
    progress: Progress,
    was_active: bool,
}

impl TraceBuffers {
    /// Maps the buffers and sets the address filters, before any of the events is enabled.
    pub(crate) fn map(plan: &Plan, counters: &Counters) -> Result<Self, Error> {
        let mut buffers = Self {
            pages: plan.trace_pages,
            snapshots: plan.options.snapshots,
            repeats_old_bytes: planning::traces(plan)
                .any(|event| event.trace_kind() == Some(TraceKind::IntelPt)),
            is_on: !plan.options.schedule.0.starts_disabled,
            ..Self::default()
        };
        let events = Vec::from_iter(plan.events());
        for (position, opened) in counters.all.iter().enumerate() {
            let (Role::Planned(event), true) = (opened.role, opened.is_trace) else { continue };
            if let Some(filter) = &events[event].filter {
                let refused = |cause| address_filter::refused(filter, &cause);
                opened.counter.set_filter(filter).map_err(refused)?;
            }
            if let Some(area) = buffers.areas.get_mut(&opened.buffer_key) {
                let owner = &counters.all[area.writers[0]].counter;
                opened.counter.redirect_to(owner).map_err(Error::Control)?;
                area.writers.push(position);
            } else {
                buffers.add_area(plan, position, opened)?;
            }
        }
        Ok(buffers)
    }

    fn add_area(&mut self, plan: &Plan, position: usize, owner: &Opened) -> Result<(), Error> {
        let pages = self.pages;
        let refused = |source| Error::TraceBuffer { pages, source };
        let ring_pages = (plan.buffer_pages / 4).min(LARGEST_RING / plan.placed.host.page_size);
        let ring = Ring::map(&owner.counter, ring_pages.max(1)).map_err(refused)?;
        let overwrites = self.snapshots.is_some();
        let area = Area {
            memory: AuxArea::map(&owner.counter, &ring, pages, overwrites).map_err(refused)?,
            writers: vec![position],
            tid: owner.thread,
            cpu: owner.cpu.filter(|_| !plan.options.per_thread),
            progress: Progress::default(),
            was_active: false,
        };
        self.areas.insert(owner.buffer_key, area);
        self.rings.rings.insert(owner.buffer_key, ring);
        Ok(())
    }

    /// Gives what must be stored before the trace, if there is one.
    pub(crate) fn start(&mut self, plan: &Plan, metadata: &Metadata) -> Option<TracePreamble> {
        let ring = self.rings.rings.values().next()?;
        let losses = Losses::new(metadata.clone(), LossCause::SampleBufferFull, LONGEST_RECORD);
        self.accounts = Some((losses, Framer::new(metadata)));
        preamble::preamble(plan, AuxArea::time_conversion(ring))
    }

    /// To be called whenever the events are turned on or off.
    pub(crate) fn note_switch(&mut self, is_on: bool) {
        self.is_on = is_on;
    }

    /// A writer of each buffer that can still fill, after its position. A buffer wakes them all.
    pub(crate) fn files<'a>(
        &'a self,
        counters: &'a Counters,
    ) -> impl Iterator<Item = (usize, BorrowedFd<'a>)> {
        let is_alive = |writer: &usize| !self.ended.contains(writer);
        let alive =
            self.areas.values().map(move |area| area.writers.iter().copied().find(is_alive));
        alive.flatten().map(|writer| (writer, counters.all[writer].counter.as_fd()))
    }

    /// Leaves a writer that has hung up out of [`files`](Self::files).
    pub(crate) fn retire(&mut self, writer: usize) {
        self.ended.insert(writer);
    }

    /// Passes on the kernel's records, and then gives the trace that they announce.
    pub(crate) fn drain(
        &mut self,
        counters: &Counters,
        mut consume: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<Vec<TracePiece>> {
        let Some((losses, framer)) = &mut self.accounts else { return Ok(Vec::new()) };
        let writers = counters.all.iter().filter(|opened| opened.is_trace);
        losses.drain(&mut self.rings, writers, |records| {
            framer.records(records).for_each(|record| self.gaps.count(record));
            consume(records)
        })?;
        if self.snapshots.is_none() {
            self.read_areas(counters)?;
        }
        self.has_had_pieces |= !self.pieces.is_empty();
        Ok(mem::take(&mut self.pieces))
    }

    fn read_areas(&mut self, counters: &Counters) -> io::Result<()> {
        for (index, (key, area)) in self.areas.iter_mut().enumerate() {
            let (offset, bytes) = area.memory.take_unread(&self.rings.rings[key]);
            let is_active = !bytes.is_empty();
            if is_active {
                self.pieces.push(area.piece(index, offset, bytes));
            }
            // The kernel disables an event that finds its area full. It does not always say so, and
            // may do it just after we have made room.
            if (mem::replace(&mut area.was_active, is_active) || is_active) && self.is_on {
                area.control(counters, Counter::enable)?;
            }
        }
        Ok(())
    }

    /// Copies the latest trace, for the next drain to give.
    pub(crate) fn take_snapshot(&mut self, counters: &Counters) -> io::Result<()> {
        let Some(snapshots) = self.snapshots else {
            log::warn!("there is no snapshot to take without --snapshot");
            return Ok(());
        };
        log::debug!("taking a snapshot of the trace");
        self.areas.values().try_for_each(|area| area.control(counters, Counter::disable))?;
        for (index, (key, area)) in self.areas.iter_mut().enumerate() {
            let (head, mut bytes) = area.memory.copy_all(&self.rings.rings[key]);
            let new = area.progress.advance(head, &bytes) as u64;
            if new == 0 {
                continue;
            }
            let end = area.progress.end;
            let wanted = if self.repeats_old_bytes { end.min(bytes.len() as u64) } else { new };
            let length = wanted.min(snapshots.size.unwrap_or(u64::MAX));
            bytes.drain(..bytes.len() - length as usize);
            self.pieces.push(area.piece(index, end - length, bytes));
        }
        if self.is_on {
            self.areas.values().try_for_each(|area| area.control(counters, Counter::enable))?;
        }
        Ok(())
    }

    /// To be called when the events have been stopped, before the last drain.
    pub(crate) fn stop(&mut self, counters: &Counters) -> io::Result<()> {
        self.is_on = false;
        if self.snapshots.is_some_and(|snapshots| snapshots.at_end) {
            self.take_snapshot(counters)?;
        }
        Ok(())
    }

    /// Says what is missing, after the last drain.
    pub(crate) fn warn(&self) {
        self.gaps.warn(self.pages);
        if self.snapshots.is_some_and(|snapshots| !snapshots.at_end) && !self.has_had_pieces {
            log::warn!(
                "the recording has no trace, as no snapshot took any; send SIGUSR2 while it runs, \
                 or give -Se for a snapshot at the end"
            );
        }
    }
}

impl Area {
    fn control(&self, counters: &Counters, act: fn(&Counter) -> io::Result<()>) -> io::Result<()> {
        self.writers.iter().try_for_each(|&writer| act(&counters.all[writer].counter))
    }

    fn piece(&self, index: usize, offset: u64, bytes: Vec<u8>) -> TracePiece {
        let Self { tid, cpu, .. } = *self;
        TracePiece { index: index as u32, tid, cpu, offset, reference: time_stamp_counter(), bytes }
    }
}
