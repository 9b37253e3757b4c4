//! What chooses the samples that a view sees, and the built-in filters that apply it.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::{Error, Recording, Sample, TimeRanges};

/// Which samples to keep. A sample must pass each filter, and an empty list passes all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The events. A name may leave out modifiers, and a PMU or subsystem. One that matches no
    /// event is an error.
    pub events: Vec<String>,
    /// The times.
    pub time: Option<TimeRanges>,
    /// The CPUs.
    pub cpus: Vec<u32>,
    /// The processes.
    pub pids: Vec<i32>,
    /// The threads.
    pub tids: Vec<i32>,
    /// The names of threads.
    pub comms: Vec<String>,
    /// The files that hold the sampled instruction, each by path or by its last part.
    pub dsos: Vec<String>,
    /// The functions that hold it. A hexadecimal number stands for that address, and for the
    /// function that starts there.
    pub symbols: Vec<String>,
    /// How many bytes each such address covers, if more than one.
    pub address_range: u64,
}

/// A shared object that chooses samples, as perf-dlfilter(1) describes. It is trusted native code.
///
/// Running one needs the cargo feature `dlfilter`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dlfilter {
    /// Its path, or a bare name that is searched for as perf does.
    pub file: PathBuf,
    /// What its `args` callback gives.
    pub arguments: Vec<OsString>,
}

impl Dlfilter {
    /// A filter with no arguments.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), arguments: Vec::new() }
    }
}

/// One of the filters, in the order in which they are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// [`Selection::events`].
    Events,
    /// [`Selection::time`].
    Time,
    /// [`Selection::cpus`].
    Cpus,
    /// [`Selection::pids`].
    Pids,
    /// [`Selection::tids`].
    Tids,
    /// [`Selection::comms`].
    Comms,
    /// [`Selection::dsos`].
    Dsos,
    /// [`Selection::symbols`].
    Symbols,
    /// [`Options::dlfilters`](crate::Options).
    Dlfilters,
}

impl Criterion {
    const ALL: [Self; 9] = [
        Self::Events,
        Self::Time,
        Self::Cpus,
        Self::Pids,
        Self::Tids,
        Self::Comms,
        Self::Dsos,
        Self::Symbols,
        Self::Dlfilters,
    ];
}

/// A [`Selection`], ready to be applied.
#[derive(Debug)]
pub(crate) struct Filter {
    selection: Selection,
    times: Vec<RangeInclusive<u64>>,
    addresses: Vec<u64>,
    events: Vec<bool>,
    /// How many of [`Criterion::ALL`] any one sample has come to, or more than all once one is kept.
    furthest: AtomicU8,
}

impl Filter {
    pub(crate) fn new(
        selection: Selection,
        recording: &Recording,
        first_time: u64,
        last_time: u64,
    ) -> Result<Self, Error> {
        let times = selection
            .time
            .as_ref()
            .map(|ranges| ranges.resolve(first_time, last_time))
            .unwrap_or_default();
        let address = |text: &String| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        Ok(Self {
            times,
            addresses: selection.symbols.iter().filter_map(address).collect(),
            events: recording.choose_events(&selection.events)?,
            furthest: AtomicU8::new(0),
            selection,
        })
    }

    /// Whether every sample of an event is selected.
    pub(crate) fn keeps_all_of(&self, event: usize) -> bool {
        let Selection { time, cpus, pids, tids, comms, dsos, symbols, .. } = &self.selection;
        let lengths = [cpus.len(), pids.len(), tids.len(), comms.len(), dsos.len(), symbols.len()];
        self.events[event] && time.is_none() && lengths == [0; 6]
    }

    /// Whether an event is chosen. One that is not is as if it had never been recorded.
    #[inline]
    pub(crate) fn covers_event(&self, event: usize) -> bool {
        self.check(Criterion::Events, self.events[event])
    }

    /// Whether a sample is in the chosen time and on a chosen CPU. One that is not is as if it had
    /// never been recorded, whereas the other filters leave a report's total as it was.
    #[inline]
    pub(crate) fn covers(&self, time: Option<u64>, cpu: Option<u32>) -> bool {
        let is_in_time = time.is_none_or(|time| passes(&self.times, |range| range.contains(&time)));
        self.check(Criterion::Time, is_in_time) && self.check(Criterion::Cpus, self.covers_cpu(cpu))
    }

    #[inline]
    pub(crate) fn covers_cpu(&self, cpu: Option<u32>) -> bool {
        cpu.is_none_or(|cpu| passes(&self.selection.cpus, |&chosen| chosen == cpu))
    }

    /// The first of the other built-in filters that turns a sample down.
    #[inline]
    pub(crate) fn objection(&self, sample: &Sample<'_>) -> Option<Criterion> {
        let Selection { pids, tids, comms, dsos, symbols, .. } = &self.selection;
        if !passes(pids, |&pid| pid == sample.pid) {
            Some(Criterion::Pids)
        } else if !passes(tids, |&tid| tid == sample.tid) {
            Some(Criterion::Tids)
        } else if !passes(comms, |comm| comm.as_bytes() == sample.comm()) {
            Some(Criterion::Comms)
        } else if dsos.is_empty() && symbols.is_empty() {
            None
        } else {
            self.objection_to_place(sample)
        }
    }

    /// Whether a covered sample passes the other built-in filters.
    #[inline]
    pub(crate) fn keeps(&self, sample: &Sample<'_>) -> bool {
        self.objection(sample).is_none_or(|criterion| self.check(criterion, false))
    }

    /// Notes that a sample passed all the filters before this one.
    #[inline]
    pub(crate) fn note_reached(&self, criterion: Criterion) {
        self.advance(criterion as u8 + 1);
    }

    #[inline]
    pub(crate) fn note_kept(&self) {
        self.advance(u8::MAX);
    }

    pub(crate) fn emptied_by(&self) -> Option<Criterion> {
        let last = self.furthest.load(Ordering::Relaxed).checked_sub(1)?;
        Criterion::ALL.get(usize::from(last)).copied()
    }

    #[inline]
    fn check(&self, criterion: Criterion, is_met: bool) -> bool {
        if !is_met {
            self.note_reached(criterion);
        }
        is_met
    }

    #[inline]
    fn advance(&self, count: u8) {
        // Threads that only read the value do not contend for it.
        if self.furthest.load(Ordering::Relaxed) < count {
            self.furthest.fetch_max(count, Ordering::Relaxed);
        }
    }

    fn objection_to_place(&self, sample: &Sample<'_>) -> Option<Criterion> {
        let Selection { dsos, symbols, .. } = &self.selection;
        let frame = sample.ip();
        let location = sample.locate(frame);
        let dso = location.map(|location| location.dso());
        let is_named = |name: &String| {
            dso.is_some_and(|dso| [dso.path(), dso.short_name()].contains(&name.as_bytes()))
        };
        if !passes(dsos, is_named) {
            return Some(Criterion::Dsos);
        }
        let is_chosen = |symbol: crate::Symbol<'_>| {
            symbols.iter().any(|name| name.as_bytes() == symbol.name)
                || self.addresses.contains(&symbol.start.0)
        };
        let range = self.selection.address_range.max(1);
        let covers =
            |&start: &u64| (start..=start.saturating_add(range - 1)).contains(&frame.address);
        let is_kept = symbols.is_empty()
            || self.addresses.iter().any(covers)
            || location.and_then(|location| location.symbol()).is_some_and(is_chosen);
        (!is_kept).then_some(Criterion::Symbols)
    }
}

#[inline]
fn passes<T>(list: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}
