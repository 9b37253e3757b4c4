//! Consecutive samples and other records, which the caller may keep or send elsewhere.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use perfdata_format::Block;
use tracepoint_format::FieldValue;

use super::Stack;
use crate::batch::RecordPlace;
use crate::machine::{Births, CgroupNames, Context};
use crate::{Dso, Event, Frame, Recording, SideRecord, Thread};

/// Some hundreds of selected samples, and the other records that were asked for, in order of time.
///
/// The exception is a sample whose call chain the kernel deferred, which comes when that chain does.
/// A batch shares the bytes of its records with the input, so it keeps those in memory.
pub struct Batch {
    recording: Arc<Recording>,
    contents: Contents,
    /// Neighbouring samples with equal stacks share an entry.
    stacks: Vec<Arc<Stack>>,
}

/// One of the things in a [`Batch`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each record")]
pub enum BatchItem<'b> {
    /// A selected sample.
    Sample(BatchSample<'b>),
    /// A record of a type that [`Options::side_records`](crate::Options) or
    /// [`Analysis::SIDE_RECORDS`](crate::Analysis::SIDE_RECORDS) lists.
    SideRecord(SideRecord<'b>),
}

/// A sample in a [`Batch`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BatchSample<'b> {
    /// Its event.
    pub event: &'b Event,
    /// Its time in nanoseconds, if that was recorded.
    pub time: Option<u64>,
    /// How many events it stands for.
    pub period: u64,
    /// Its process, or -1.
    pub pid: i32,
    /// Its thread, or -1.
    pub tid: i32,
    /// Its CPU, if that was recorded.
    pub cpu: Option<u32>,
    /// Its thread's name, or `:TID` if the recording has given none.
    pub comm: &'b [u8],
    /// Its stack.
    pub stack: &'b Arc<Stack>,
    /// With [`BatchOptions::addresses`](crate::BatchOptions), its call chain as the process saw it,
    /// innermost first. A copied stack has been unwound.
    pub addresses: &'b [Frame],
    block: &'b Block,
    position: u32,
    raw: Option<&'b [u8]>,
    thread: &'b ThreadState,
}

/// What a worker makes of a batch.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) blocks: Vec<Block>,
    pub(super) threads: Vec<ThreadState>,
    pub(super) rows: Vec<Row>,
    pub(super) addresses: Vec<Frame>,
}

/// A [`Context`] without its address spaces, which the sequencer must copy while they are shared.
#[derive(Debug)]
pub(super) struct ThreadState {
    comm: Arc<[u8]>,
    births: Births,
    program: Option<Arc<Dso>>,
    cgroups: Arc<CgroupNames>,
    is_doubtful: bool,
}

pub(super) enum Row {
    Sample(SampleRow),
    SideRecord(SideRow),
}

pub(super) struct SideRow {
    pub(super) place: RecordPlace,
    pub(super) thread: u32,
    pub(super) event: Option<usize>,
}

pub(super) struct SampleRow {
    pub(super) place: RecordPlace,
    pub(super) thread: u32,
    pub(super) event: u32,
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) cpu: Option<u32>,
    pub(super) time: Option<u64>,
    pub(super) period: u64,
    pub(super) stack: u32,
    pub(super) addresses: Range<usize>,
    /// Where its raw data is in its block.
    pub(super) raw: Option<Range<u32>>,
}

impl Batch {
    /// Its samples.
    pub fn samples(&self) -> impl Iterator<Item = BatchSample<'_>> {
        self.contents.rows.iter().filter_map(|row| match row {
            Row::Sample(row) => Some(self.sample(row)),
            Row::SideRecord(_) => None,
        })
    }

    /// Its samples, with the other records among them.
    pub fn items(&self) -> impl Iterator<Item = BatchItem<'_>> {
        self.contents.rows.iter().filter_map(|row| match row {
            Row::Sample(row) => Some(BatchItem::Sample(self.sample(row))),
            Row::SideRecord(row) => self.side_record(row).map(BatchItem::SideRecord),
        })
    }

    /// Shows `reader` the same as [`items`](Self::items), but faster, as an item is large to move.
    #[doc(hidden)]
    #[inline]
    pub fn show_to<R>(
        &self,
        reader: &mut R,
        on_sample: impl Fn(&mut R, &BatchSample<'_>),
        on_side_record: impl Fn(&mut R, &SideRecord<'_>),
    ) {
        for row in &self.contents.rows {
            match row {
                Row::Sample(row) => on_sample(reader, &self.sample(row)),
                Row::SideRecord(row) => {
                    if let Some(record) = &self.side_record(row) {
                        on_side_record(reader, record);
                    }
                }
            }
        }
    }

    /// The events and header.
    pub fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    pub(super) fn new(
        recording: Arc<Recording>,
        contents: Contents,
        stacks: Vec<Arc<Stack>>,
    ) -> Self {
        Self { recording, contents, stacks }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.contents.rows.is_empty()
    }

    fn side_record(&self, row: &SideRow) -> Option<SideRecord<'_>> {
        let record = row.place.record_in(&self.contents.blocks)?;
        let event = row.event.map(|index| &self.recording.events[index]);
        SideRecord::new(record, event, &self.contents.threads[row.thread as usize].comm)
    }

    #[inline(always)]
    fn sample(&self, row: &SampleRow) -> BatchSample<'_> {
        let thread = &self.contents.threads[row.thread as usize];
        let block = &self.contents.blocks[row.place.block as usize];
        let raw = row.raw.as_ref().map(|raw| raw.start as usize..raw.end as usize);
        BatchSample {
            event: &self.recording.events[row.event as usize],
            time: row.time,
            period: row.period,
            pid: row.pid,
            tid: row.tid,
            cpu: row.cpu,
            comm: &thread.comm,
            stack: &self.stacks[row.stack as usize],
            addresses: &self.contents.addresses[row.addresses.clone()],
            block,
            position: row.place.position,
            raw: raw.and_then(|raw| block.bytes().get(raw)),
            thread,
        }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("samples", &self.samples().count()).finish_non_exhaustive()
    }
}

impl<'b> BatchSample<'b> {
    /// The fields of its tracepoint or probe by name, without those that begin with `common_`.
    pub fn fields(&self) -> impl Iterator<Item = (&'b str, FieldValue<'b>)> + use<'b> {
        self.event.fields_in(self.raw)
    }

    /// One field of its tracepoint or probe.
    pub fn field(&self, name: &str) -> Option<FieldValue<'b>> {
        self.event.format.as_ref()?.field(name)?.value(self.raw?)
    }

    /// The data of its tracepoint or probe, for a reader that has looked up the fields beforehand.
    #[doc(hidden)]
    #[inline]
    pub fn raw(&self) -> Option<&'b [u8]> {
        self.raw
    }

    /// All that was recorded, such as its registers and raw data. Each call parses the record.
    pub fn recorded(&self) -> perfdata_format::Sample<'b> {
        // A worker has parsed it once, and a damaged sample is in no batch.
        self.block
            .record_at(self.position)
            .and_then(|it| it.parse_sample().ok())
            .unwrap_or_default()
    }

    /// Its record as it was stored, header included.
    pub fn bytes(&self) -> &'b [u8] {
        self.block.record_at(self.position).map_or(&[], |record| record.bytes())
    }

    /// Its thread, told apart from others that had the same number.
    pub fn thread(&self) -> Thread {
        let Births { thread: birth, process: process_birth } = self.thread.births;
        let comm = Arc::clone(&self.thread.comm);
        Thread { pid: self.pid, tid: self.tid, comm, birth, process_birth }
    }

    /// Its control group's path, if the recording has both the group and its name.
    pub fn cgroup(&self) -> Option<&'b [u8]> {
        self.thread.cgroups.get(&self.recorded().cgroup?).map(|path| &**path)
    }

    /// The path of its process's program. A thread of the kernel's has none.
    #[doc(hidden)]
    pub fn executable(&self) -> Option<&'b [u8]> {
        let path = self.thread.program.as_ref()?.path();
        Some(path.strip_suffix(b" (deleted)").unwrap_or(path)).filter(|path| path.starts_with(b"/"))
    }

    /// See [`Sample::has_doubtful_names`](crate::Sample::has_doubtful_names).
    pub fn has_doubtful_names(&self) -> bool {
        self.thread.is_doubtful
    }
}

impl ThreadState {
    pub(super) fn of(context: &Context) -> Self {
        Self {
            comm: Arc::clone(&context.comm),
            births: context.births,
            program: context.program.clone(),
            cgroups: Arc::clone(&context.cgroups),
            is_doubtful: context.is_doubtful,
        }
    }
}
