//! The built-in filters, which choose the samples that a view sees.

use std::ops::RangeInclusive;

use crate::{Sample, TimeRanges};

/// Which samples to keep. A sample must pass each filter, and an empty list passes all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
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
}

/// A [`Selection`], ready to be applied.
#[derive(Debug)]
pub(crate) struct Filter {
    selection: Selection,
    times: Vec<RangeInclusive<u64>>,
    addresses: Vec<u64>,
}

impl Filter {
    pub(crate) fn new(selection: Selection, first_time: u64, last_time: u64) -> Self {
        let times = selection
            .time
            .as_ref()
            .map(|ranges| ranges.resolve(first_time, last_time))
            .unwrap_or_default();
        let address = |text: &String| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        Self { times, addresses: selection.symbols.iter().filter_map(address).collect(), selection }
    }

    /// Whether a sample is in the chosen time and on a chosen CPU. One that is not is as if it had
    /// never been recorded, whereas the other filters leave a report's total as it was.
    #[inline]
    pub(crate) fn covers(&self, time: Option<u64>, cpu: Option<u32>) -> bool {
        time.is_none_or(|time| passes(&self.times, |range| range.contains(&time)))
            && self.covers_cpu(cpu)
    }

    #[inline]
    pub(crate) fn covers_cpu(&self, cpu: Option<u32>) -> bool {
        cpu.is_none_or(|cpu| passes(&self.selection.cpus, |&chosen| chosen == cpu))
    }

    #[inline]
    pub(crate) fn keeps(&self, sample: &Sample<'_>) -> bool {
        let Selection { pids, tids, comms, dsos, symbols, .. } = &self.selection;
        passes(pids, |&pid| pid == sample.pid)
            && passes(tids, |&tid| tid == sample.tid)
            && passes(comms, |comm| comm.as_bytes() == sample.comm())
            && ((dsos.is_empty() && symbols.is_empty()) || self.keeps_place(sample))
    }

    fn keeps_place(&self, sample: &Sample<'_>) -> bool {
        let Selection { dsos, symbols, .. } = &self.selection;
        let frame = sample.ip();
        let Some(location) = sample.locate(frame) else {
            return dsos.is_empty() && self.addresses.contains(&frame.address);
        };
        let dso = location.dso();
        if !passes(dsos, |name| [dso.path(), dso.short_name()].contains(&name.as_bytes())) {
            return false;
        }
        let is_chosen = |symbol: crate::Symbol<'_>| {
            symbols.iter().any(|name| name.as_bytes() == symbol.name)
                || self.addresses.contains(&symbol.start.0)
        };
        symbols.is_empty()
            || self.addresses.contains(&frame.address)
            || location.symbol().is_some_and(is_chosen)
    }
}

#[inline]
fn passes<T>(list: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}
