//! Makes perf's samples of each record: one for every event that it counts for.

use perfdata_format::{CpuMode, EventKind, SampleType};

use super::data_source::{SourceTable, data_source};
use super::decoder::Sampled;
use super::operation::{Linkage, Operation, OperationKind};
use super::packet::Happened;
use crate::protocol::Synthesizer;
use crate::records::{EventId, Events, Records, Sample};
use crate::schedule::{Schedule, Task};
use crate::stream::Stream;
use crate::{BranchFlags, ErrorCode, TraceDetails, TraceOptions};

/// Which records an event has.
#[derive(Clone, Copy)]
enum Subject {
    Having(Happened),
    Branches,
    Memory,
    All,
}

/// The events that the options ask for.
pub(super) struct ChosenEvents(Vec<(EventId, Subject)>);

/// What is known of one stream.
pub(super) struct StreamState {
    stream: Stream,
    source_table: Option<SourceTable>,
    /// The thread that its last context packet named.
    named_task: Option<Task>,
    /// Of its last record that had one.
    time: u64,
    records: u64,
}

pub(super) struct SampleMaker {
    pub(super) events: ChosenEvents,
    pub(super) streams: Vec<StreamState>,
    pub(super) schedule: Schedule,
    /// One in so many of a stream's records gives samples.
    pub(super) period: u64,
    /// How many samples are still to be left out.
    pub(super) skip: u64,
    pub(super) last_branches: usize,
}

impl Subject {
    fn covers(self, operation: &Operation) -> bool {
        use OperationKind::{Branch, Load, Store, Vector};
        match self {
            Self::Having(happened) => operation.happened.contains(happened),
            Self::Branches => matches!(operation.kind, Branch(_)),
            Self::Memory => matches!(operation.kind, Load | Store | Vector),
            Self::All => true,
        }
    }
}

impl ChosenEvents {
    pub(super) fn add_to(events: &mut Events, options: &TraceOptions) -> Self {
        use Subject::Having;
        let all = [
            ("l1d-miss", options.first_level_cache, Having(Happened::L1_MISS)),
            ("l1d-access", options.first_level_cache, Having(Happened::L1_ACCESS)),
            ("llc-miss", options.last_level_cache, Having(Happened::LAST_LEVEL_MISS)),
            ("llc-access", options.last_level_cache, Having(Happened::LAST_LEVEL_ACCESS)),
            ("tlb-miss", options.tlb, Having(Happened::TLB_MISS)),
            ("tlb-access", options.tlb, Having(Happened::TLB_ACCESS)),
            ("branch", options.has_branches(), Subject::Branches),
            ("remote-access", options.remote_accesses, Having(Happened::REMOTE_ACCESS)),
            ("memory", options.memory, Subject::Memory),
            // SPE has no other kind of period, and `script` asks only for cycles by default.
            ("instructions", options.instructions || options.cycles, Subject::All),
        ];
        let mut fields =
            SampleType::ADDR | SampleType::PHYS_ADDR | SampleType::WEIGHT | SampleType::DATA_SRC;
        fields.set(SampleType::BRANCH_STACK, options.last_branches.is_some());
        let chosen = all.into_iter().filter(|&(_, is_chosen, _)| is_chosen);
        let added = chosen.map(|(name, _, subject)| {
            // `PERF_COUNT_HW_INSTRUCTIONS` is 1. As in perf, only their names tell the others apart.
            let config = u64::from(matches!(subject, Subject::All));
            (events.add(Some(name), (EventKind::HARDWARE, config), fields), subject)
        });
        Self(added.collect())
    }
}

impl StreamState {
    pub(super) fn new(stream: &Stream, source_table: Option<SourceTable>) -> Self {
        let stream = Stream { buffers: Vec::new(), ..stream.clone() };
        Self { stream, source_table, named_task: None, time: 0, records: 0 }
    }

    /// A context packet is exact, while a switch is recorded a little before or after it happens.
    fn task(&self, schedule: &Schedule) -> Task {
        match self.named_task {
            Some(task) => task,
            None if self.time == 0 => schedule.task_of_thread(self.stream.tid),
            None => schedule.task_at(&self.stream, self.time).0,
        }
    }
}

impl Synthesizer<Sampled> for SampleMaker {
    fn step(&mut self, stream: usize, steps: &Sampled, position: usize, out: &mut Records) {
        let (state, (time, read)) = (&mut self.streams[stream], &steps.0[position]);
        if *time != 0 {
            state.time = *time;
        }
        if let Ok(Operation { tid: Some(tid), .. }) = *read {
            state.named_task = Some(self.schedule.task_of_thread(tid));
        }
        let task = state.task(&self.schedule);
        let place = Sample { task, time: state.time, cpu: state.stream.cpu, ..Sample::EMPTY };
        let Ok(operation) = read else { return out.error(ErrorCode::BadPacket, &place) };
        state.records += 1;
        if !state.records.is_multiple_of(self.period) {
            return;
        }

        let access = Sample {
            ip: operation.ip,
            mode: if operation.ip.cast_signed() < 0 { CpuMode::KERNEL } else { CpuMode::USER },
            addr: operation.address,
            physical_address: operation.physical_address,
            period: self.period,
            weight: operation.latency.into(),
            data_source: data_source(operation, state.source_table),
            ..place
        };
        let branches = last_branches(operation, self.last_branches);
        let instruction = Sample {
            addr: operation.target,
            branches: &branches,
            details: TraceDetails { flags: operation.branch_flags(), ..TraceDetails::default() },
            ..access
        };
        for &(event, subject) in self.events.0.iter().filter(|(_, it)| it.covers(operation)) {
            if self.skip > 0 {
                self.skip -= 1;
                continue;
            }
            let is_access = matches!(subject, Subject::Having(_) | Subject::Memory);
            out.sample(event, if is_access { &access } else { &instruction });
        }
    }
}

/// A record knows two at most: its own, and where the one before that went.
fn last_branches(operation: &Operation, most: usize) -> Vec<[u64; 3]> {
    let own = branch_entry_flags(operation).map(|flags| [operation.ip, operation.target, flags]);
    let previous = (operation.previous_target != 0).then_some([0, operation.previous_target, 0]);
    own.into_iter().chain(previous).take(most).collect()
}

/// The last word of a `struct perf_branch_entry`, if the operation is a branch.
fn branch_entry_flags(operation: &Operation) -> Option<u64> {
    let OperationKind::Branch(branch) = operation.kind else { return None };
    let flags = operation.branch_flags();
    let has = |flag| u64::from(flags.contains(flag));
    // The numbers of `PERF_BR_*`.
    let kind = match (flags & (BranchFlags::CALL | BranchFlags::RETURN), branch.is_conditional()) {
        (BranchFlags::CALL, true) => 9,
        (BranchFlags::CALL, false) => 4,
        (BranchFlags::RETURN, true) => 10,
        (BranchFlags::RETURN, false) => 6,
        (_, true) => 1,
        (_, false) if branch.linkage() == Linkage::Neither => 2,
        (_, false) => 0,
    };
    let prediction = if flags.contains(BranchFlags::MISPREDICTED) { 0b01 } else { 0b10 };
    let cycles = u64::from(operation.latency);
    Some(
        prediction
            | has(BranchFlags::IN_TRANSACTION) << 2
            | cycles << 4
            | kind << 20
            | has(BranchFlags::NOT_TAKEN) << 33,
    )
}
