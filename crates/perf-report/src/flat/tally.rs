//! Adds samples up into rows.

use std::ops::AddAssign;

use foldhash::HashMap;
use perf_session::{Sample, Worker};
use perfdata_format::CpuMode;

use super::SortKey;
use super::sort_key::Cell;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weight {
    pub(super) samples: u64,
    pub(super) period: u64,
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.period = self.period.saturating_add(other.period);
    }
}

/// One thread's sums.
pub(super) struct Tally<'k> {
    keys: &'k [SortKey],
    /// By event, every sample, those that were filtered out included.
    pub(super) totals: Vec<Weight>,
    pub(super) rows: HashMap<RowKey, (Vec<Cell>, Weight)>,
    /// A number for each name of a thread and text of a tracepoint.
    texts: HashMap<Vec<u8>, u32>,
    trace: Vec<u8>,
}

/// Stands for a row's cells without their text, which is made once for each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct RowKey {
    pub(super) event: usize,
    comm: u32,
    trace: u32,
    is_leader: bool,
    pid: i32,
    tid: i32,
    cpu: Option<u32>,
    dso: Option<u32>,
    mode: CpuMode,
    symbol: Option<u32>,
    /// Only where there is no symbol.
    address: u64,
}

impl<'k> Tally<'k> {
    pub(super) fn new(keys: &'k [SortKey], event_count: usize) -> Self {
        Self {
            keys,
            totals: vec![Weight::default(); event_count],
            rows: HashMap::default(),
            texts: HashMap::default(),
            trace: Vec::new(),
        }
    }

    fn row_key(&mut self, sample: &Sample<'_>) -> RowKey {
        let mut row = RowKey { event: sample.event.index, ..RowKey::default() };
        let frame = sample.ip();
        let location = sample.locate(frame);
        for key in self.keys {
            match key {
                SortKey::Comm => row.comm = number_of(sample.comm(), &mut self.texts),
                SortKey::Thread => {
                    (row.tid, row.comm) = (sample.tid, number_of(sample.comm(), &mut self.texts))
                }
                SortKey::Process => {
                    row.is_leader = sample.pid == sample.tid;
                    (row.pid, row.comm) = (sample.pid, number_of(sample.comm(), &mut self.texts))
                }
                SortKey::Trace => {
                    self.trace.clear();
                    sample.write_trace(&mut self.trace);
                    row.trace = number_of(&self.trace, &mut self.texts);
                }
                SortKey::Cpu => row.cpu = sample.fields.cpu,
                SortKey::Dso => row.dso = location.map(|location| location.dso().id()),
                SortKey::Symbol => {
                    (row.dso, row.mode) =
                        (location.map(|location| location.dso().id()), frame.mode);
                    row.symbol =
                        location.and_then(|location| location.symbol()).map(|symbol| symbol.index);
                    if row.symbol.is_none() {
                        row.address =
                            location.map_or(frame.address, |location| location.file_offset());
                    }
                }
            }
        }
        row
    }
}

fn number_of(text: &[u8], numbers: &mut HashMap<Vec<u8>, u32>) -> u32 {
    let next = numbers.len() as u32;
    numbers.get(text).copied().unwrap_or_else(|| *numbers.entry(text.to_vec()).or_insert(next))
}

impl Worker for Tally<'_> {
    type Output = ();

    fn sample(&mut self, sample: &Sample<'_>, _output: &mut ()) {
        self.filtered_sample(sample);
        let row = self.row_key(sample);
        let cells = || (self.keys.iter().map(|key| key.cell(sample)).collect(), Weight::default());
        self.rows.entry(row).or_insert_with(cells).1 +=
            Weight { samples: 1, period: sample.period };
    }

    fn filtered_sample(&mut self, sample: &Sample<'_>) {
        self.totals[sample.event.index] += Weight { samples: 1, period: sample.period };
    }
}
