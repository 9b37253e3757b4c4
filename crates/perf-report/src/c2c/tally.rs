//! The commit step: adds accesses to the rows of their cache lines, in the order of time.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::Coalesce;
use super::call_paths::{CallPaths, Function};
use super::data_source::{AccessKind, Counts, LoadClass};
use super::topology::{self, Topology};
use super::worker::{Access, Batch, Code, LineId};

pub(super) struct Tally<'a> {
    coalesce: &'a [Coalesce],
    topology: &'a Topology,
    lines: Vec<Line>,
    line_positions: HashMap<LineId, usize>,
    /// By the position of the row's line.
    row_positions: HashMap<(usize, RowKey), usize>,
}

#[derive(Debug)]
pub(super) struct Line {
    pub(super) id: LineId,
    /// As the first thread to touch it saw it.
    pub(super) address: u64,
    pub(super) placement: Placement,
    pub(super) period: u64,
    pub(super) rows: Vec<Row>,
}

/// The accesses to one offset of a line that are not told apart. It has the names of the first.
#[derive(Debug)]
pub(super) struct Row {
    pub(super) key: RowKey,
    pub(super) comm: Arc<[u8]>,
    pub(super) code: Arc<Code>,
    pub(super) placement: Placement,
    pub(super) call_paths: CallPaths,
    latencies: [Mean; LoadClass::COUNT],
    /// How many samples each CPU took of each kind, sorted.
    samples: Vec<((Option<u32>, AccessKind), u64)>,
}

/// What does not tell rows apart is left at its default. The order is that of perf's rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RowKey {
    pub(super) offset: u64,
    pub(super) pid: Reverse<i32>,
    pub(super) tid: i32,
    instruction: u64,
    /// Whether it is unknown, and its name.
    dso: Option<(bool, Arc<str>)>,
}

/// Where in physical memory some accesses went.
#[derive(Debug, Default)]
pub(super) struct Placement {
    /// Sorted.
    nodes: Vec<u32>,
    latest_address: u64,
    /// How many accesses went to another address than the one before, the first included.
    pub(super) address_changes: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Mean {
    value: f64,
    count: f64,
}

impl<'a> Tally<'a> {
    pub(super) fn new(coalesce: &'a [Coalesce], topology: &'a Topology) -> Self {
        let (lines, line_positions, row_positions) = Default::default();
        Self { coalesce, topology, lines, line_positions, row_positions }
    }

    /// Leaves the batch empty.
    pub(super) fn add_batch(&mut self, batch: &mut Batch) {
        let mut frames = batch.frames.as_slice();
        for access in batch.accesses.drain(..) {
            let (stack, later_frames) = frames.split_at(access.depth);
            self.add(&access, stack);
            frames = later_frames;
        }
        batch.frames.clear();
    }

    fn add(&mut self, access: &Access, stack: &[Function]) {
        let line_position = *self.line_positions.entry(access.line).or_insert_with(|| {
            self.lines.push(Line::new(access));
            self.lines.len() - 1
        });
        let line = &mut self.lines[line_position];
        line.placement.add(access.physical_address, self.topology);
        line.period = line.period.saturating_add(access.period);

        let key = (line_position, RowKey::new(access, self.coalesce));
        let row_position = *self.row_positions.entry(key).or_insert_with_key(|(_, key)| {
            line.rows.push(Row::new(key.clone(), access));
            line.rows.len() - 1
        });
        let row = &mut line.rows[row_position];
        row.placement.add(access.physical_address, self.topology);
        row.call_paths.add(stack, access.period);
        row.count(access);
    }

    pub(super) fn into_lines(self) -> Vec<Line> {
        self.lines
    }
}

impl Line {
    fn new(access: &Access) -> Self {
        Self {
            id: access.line,
            address: access.line_address,
            placement: Placement::default(),
            period: 0,
            // Most lines are sampled once.
            rows: Vec::with_capacity(1),
        }
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = (AccessKind, u64)> {
        self.rows.iter().flat_map(|row| row.accesses_on(|_| true))
    }

    pub(super) fn counts(&self) -> Counts {
        self.accesses().collect()
    }
}

impl Row {
    fn new(key: RowKey, access: &Access) -> Self {
        Self {
            key,
            comm: Arc::clone(&access.comm),
            code: Arc::clone(&access.code),
            placement: Placement::default(),
            call_paths: CallPaths::default(),
            latencies: Default::default(),
            samples: Vec::with_capacity(1),
        }
    }

    fn count(&mut self, access: &Access) {
        let key = (access.cpu, access.kind);
        match self.samples.binary_search_by_key(&key, |&(key, _)| key) {
            Ok(position) => self.samples[position].1 += 1,
            Err(position) => self.samples.insert(position, (key, 1)),
        }
        if let Some(class) = access.load_class {
            let mean = &mut self.latencies[class as usize];
            mean.count += 1.0;
            mean.value += (access.latency as f64 - mean.value) / mean.count;
        }
    }

    /// The accesses of the CPUs that are wanted.
    pub(super) fn accesses_on(
        &self,
        is_wanted: impl Fn(Option<u32>) -> bool,
    ) -> impl Iterator<Item = (AccessKind, u64)> {
        let wanted = self.samples.iter().filter(move |((cpu, _), _)| is_wanted(*cpu));
        wanted.map(|&((_, kind), samples)| (kind, samples))
    }

    pub(super) fn counts(&self) -> Counts {
        self.accesses_on(|_| true).collect()
    }

    /// Ascending.
    pub(super) fn cpus(&self) -> Vec<u32> {
        let mut cpus: Vec<_> = self.samples.iter().filter_map(|&((cpu, _), _)| cpu).collect();
        cpus.dedup();
        cpus
    }

    pub(super) fn mean_latency(&self, class: LoadClass) -> f64 {
        self.latencies[class as usize].value
    }
}

impl RowKey {
    fn new(access: &Access, coalesce: &[Coalesce]) -> Self {
        let mut key = Self { offset: access.offset, ..Self::default() };
        for field in coalesce {
            match field {
                Coalesce::Process => key.pid = Reverse(access.pid),
                Coalesce::Thread => key.tid = access.tid,
                Coalesce::Instruction => key.instruction = access.code.address,
                Coalesce::Dso => {
                    key.dso = Some((!access.code.is_mapped, Arc::clone(&access.code.dso)))
                }
            }
        }
        key
    }

    /// The same with only one field, for sorting by that.
    pub(super) fn only(&self, field: Coalesce) -> Self {
        let empty = Self::default();
        match field {
            Coalesce::Process => Self { pid: self.pid, ..empty },
            Coalesce::Thread => Self { tid: self.tid, ..empty },
            Coalesce::Instruction => Self { instruction: self.instruction, ..empty },
            Coalesce::Dso => Self { dso: self.dso.clone(), ..empty },
        }
    }
}

impl Placement {
    fn add(&mut self, physical_address: u64, topology: &Topology) {
        if physical_address == 0 || physical_address == self.latest_address {
            return;
        }
        let Some(node) = topology.node_of_memory(physical_address) else { return };
        self.latest_address = physical_address;
        self.address_changes += 1;
        if let Err(position) = self.nodes.binary_search(&node) {
            self.nodes.insert(position, node);
        }
    }

    pub(super) fn node_list(&self) -> String {
        if self.nodes.is_empty() { "N/A".into() } else { topology::list(&self.nodes) }
    }
}
