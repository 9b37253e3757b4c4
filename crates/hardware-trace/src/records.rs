//! Writes decoded samples as the records that the kernel would have written.

use perfdata_format::{
    Attr, AttrFlags, CpuMode, Event, EventKind, Metadata, RecordKind, SampleType,
};

use crate::schedule::Task;
use crate::survey::Loss;
use crate::{ErrorCode, TraceDetails, TraceError, TraceOptions};

/// Several batches of a session.
const BLOCK_BYTES: usize = 256 << 10;
/// What every decoded sample has. Its [`TraceDetails`] are in the last.
const COMMON_FIELDS: SampleType = SampleType::IDENTIFIER
    .union(SampleType::IP)
    .union(SampleType::TID)
    .union(SampleType::PERIOD)
    .union(SampleType::AUX);

/// Describes the events of a trace's samples.
pub(crate) struct Events {
    /// The recorded event that they take their privilege levels from.
    traced: Attr,
    fields: SampleType,
    pub(crate) metadata: Metadata,
}

/// Stands for one of those.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventId {
    number: u64,
    fields: SampleType,
}

/// A decoded sample. Its event takes only the fields that it has.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub(crate) ip: u64,
    pub(crate) mode: CpuMode,
    pub(crate) task: Task,
    pub(crate) time: u64,
    pub(crate) addr: u64,
    pub(crate) cpu: i32,
    pub(crate) period: u64,
    pub(crate) call_chain: &'a [u64],
    /// See [`SynthesizedEvent`](crate::SynthesizedEvent).
    pub(crate) raw: (u32, u64),
    /// Each a `struct perf_branch_entry`, newest first.
    pub(crate) branches: &'a [[u64; 3]],
    pub(crate) weight: u64,
    pub(crate) data_source: u64,
    pub(crate) physical_address: u64,
    pub(crate) details: TraceDetails,
}

/// The records of the next block.
pub(crate) struct Records {
    pub(crate) bytes: Vec<u8>,
    options: TraceOptions,
    /// Those that are still to be told of, the latest first.
    losses: Vec<Loss>,
    /// Of all kinds, shown or not.
    pub(crate) errors: u64,
}

impl Sample<'_> {
    pub(crate) const EMPTY: Self = Self {
        ip: 0,
        mode: CpuMode::USER,
        task: Task::UNKNOWN,
        time: 0,
        addr: 0,
        cpu: -1,
        period: 1,
        call_chain: &[],
        raw: (0, 0),
        branches: &[],
        weight: 0,
        data_source: 0,
        physical_address: 0,
        details: TraceDetails {
            flags: crate::BranchFlags::empty(),
            depth: 0,
            instructions: 0,
            cycles: 0,
        },
    };
}

impl Events {
    pub(crate) fn new(traced: &Attr, has_times: bool, has_cpus: bool) -> Self {
        let mut fields = COMMON_FIELDS;
        fields.set(SampleType::TIME, has_times);
        fields.set(SampleType::CPU, has_cpus);
        Self { traced: traced.clone(), fields, metadata: Metadata::default() }
    }

    /// Without a name, it gets the one that perf gives such an event, as in `branches:u`.
    pub(crate) fn add(
        &mut self,
        name: Option<&str>,
        (kind, config): (EventKind, u64),
        more: SampleType,
    ) -> EventId {
        let levels = AttrFlags::EXCLUDE_USER
            | AttrFlags::EXCLUDE_KERNEL
            | AttrFlags::EXCLUDE_HV
            | AttrFlags::EXCLUDE_HOST
            | AttrFlags::EXCLUDE_GUEST;
        let mut attr = Attr::default();
        (attr.kind, attr.config, attr.sample_period) = (kind, config, 1);
        attr.sample_type = self.fields | more;
        attr.flags = self.traced.flags & levels | AttrFlags::SAMPLE_ID_ALL;
        let id =
            EventId { number: self.metadata.events.len() as u64 + 1, fields: attr.sample_type };
        let mut event = Event::new(name.unwrap_or_default(), attr, vec![id.number]);
        event.name = name.map(str::to_owned);
        self.metadata.events.push(event);
        id
    }
}

impl Records {
    pub(crate) fn new(options: &TraceOptions, mut losses: Vec<Loss>) -> Self {
        losses.sort_by_key(|loss| std::cmp::Reverse(loss.time));
        Self { bytes: Vec::new(), options: options.clone(), losses, errors: 0 }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.bytes.len() >= BLOCK_BYTES
    }

    /// Leaves it empty.
    pub(crate) fn take(&mut self) -> Vec<u8> {
        std::mem::replace(&mut self.bytes, Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 8))
    }

    /// Tells of the trace that the kernel had lost by then.
    #[inline]
    pub(crate) fn note_time(&mut self, now: u64) {
        while let Some(Loss { time, cpu, task, .. }) = self.losses.pop_if(|loss| loss.time <= now) {
            self.error(ErrorCode::Lost, &Sample { time, cpu, task, ..Sample::EMPTY });
        }
    }

    /// `place` says where and when.
    #[cold]
    pub(crate) fn error(&mut self, code: ErrorCode, place: &Sample<'_>) {
        self.errors += 1;
        let is_hidden = code == ErrorCode::Overflow && self.options.no_overflow_errors
            || code == ErrorCode::Lost && self.options.no_loss_errors;
        if self.options.errors && !is_hidden {
            let &Sample { cpu, task: Task { pid, tid }, ip, time, .. } = place;
            TraceError { code: code as u32, cpu, pid, tid, ip, time, message: code.message() }
                .write(&mut self.bytes);
        }
    }

    #[inline]
    pub(crate) fn sample(&mut self, event: EventId, sample: &Sample<'_>) {
        let (start, out) = (self.bytes.len(), &mut self.bytes);
        let has = |field| event.fields.contains(field);
        // The header is filled in last.
        words(
            out,
            &[0, event.number, sample.ip, halves(sample.task.pid as u32, sample.task.tid as u32)],
        );
        let cpu = halves(sample.cpu as u32, 0);
        for (field, word) in [
            (SampleType::TIME, sample.time),
            (SampleType::ADDR, sample.addr),
            (SampleType::CPU, cpu),
        ] {
            if has(field) {
                words(out, &[word]);
            }
        }
        words(out, &[sample.period]);
        if event
            .fields
            .intersects(!(COMMON_FIELDS | SampleType::TIME | SampleType::ADDR | SampleType::CPU))
        {
            write_rare_fields(event.fields, sample, out);
        }
        let [flags, instructions, cycles] = sample.details.to_words();
        words(out, &[24, flags, instructions, cycles]);

        let size = (out.len() - start) as u16;
        out[start..start + 4].copy_from_slice(&RecordKind::SAMPLE.0.to_ne_bytes());
        out[start + 4..start + 6].copy_from_slice(&u16::from(sample.mode.0).to_ne_bytes());
        out[start + 6..start + 8].copy_from_slice(&size.to_ne_bytes());
    }
}

fn write_rare_fields(fields: SampleType, sample: &Sample<'_>, out: &mut Vec<u8>) {
    if fields.contains(SampleType::CALLCHAIN) {
        words(out, &[sample.call_chain.len() as u64]);
        words(out, sample.call_chain);
    }
    if fields.contains(SampleType::RAW) {
        words(out, &[halves(12, sample.raw.0), sample.raw.1]);
    }
    if fields.contains(SampleType::BRANCH_STACK) {
        words(out, &[sample.branches.len() as u64]);
        words(out, sample.branches.as_flattened());
    }
    let last = [
        (SampleType::WEIGHT | SampleType::WEIGHT_STRUCT, sample.weight),
        (SampleType::DATA_SRC, sample.data_source),
        (SampleType::PHYS_ADDR, sample.physical_address),
    ];
    for (_, word) in last.into_iter().filter(|&(field, _)| fields.intersects(field)) {
        words(out, &[word]);
    }
}

#[inline]
fn words(out: &mut Vec<u8>, words: &[u64]) {
    words.iter().for_each(|word| out.extend_from_slice(&word.to_ne_bytes()));
}

/// The word that has `first` at its lower address.
#[inline]
fn halves(first: u32, second: u32) -> u64 {
    let mut bytes = [0; 8];
    bytes[..4].copy_from_slice(&first.to_ne_bytes());
    bytes[4..].copy_from_slice(&second.to_ne_bytes());
    u64::from_ne_bytes(bytes)
}
