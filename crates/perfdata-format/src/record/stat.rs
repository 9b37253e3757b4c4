//! The records that `perf stat record` writes.

use std::io;

use super::{Header, RawRecord, RecordKind};
use crate::ByteOrder;
use crate::bytes::{Cursor, Encoder, lossy};

/// The kinds of `EVENT_UPDATE` record that say what a count stands for.
pub(crate) const UPDATE_UNIT: u64 = 0;
pub(crate) const UPDATE_SCALE: u64 = 1;
/// The kind of `CPU_MAP` record that lists its CPUs one by one.
const CPU_LIST: u16 = 0;
const COMM_SIZE: usize = 16;

/// One of those records.
#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub enum StatRecord {
    /// The threads that were counted, with their names. Whole CPUs have the one thread -1.
    Threads(Vec<(i64, String)>),
    /// The CPUs that were counted, or none for threads on any CPU. It is written, and not read.
    Cpus(Vec<u32>),
    /// Settings, by their numbers.
    Config(Vec<(u64, u64)>),
    /// A counter's count, and nanoseconds enabled and running, since the start. `thread` is a place
    /// among [`Self::Threads`].
    Value { id: u64, cpu: Option<u32>, thread: u32, totals: [u64; 3] },
    /// Ends the values of an interval, or the last ones, so many nanoseconds after the start.
    Round { is_final: bool, time: u64 },
    /// What one count of an event stands for. A reader finds it in [`Event`](crate::Event).
    Scale { id: u64, scale: f64, unit: String },
}

#[doc(hidden)]
impl StatRecord {
    /// Gives nothing for a record of another kind.
    pub fn parse(record: RawRecord<'_>) -> Result<Option<Self>, crate::Error> {
        let read: fn(&mut Cursor<'_>) -> Option<Self> = match record.kind() {
            RecordKind::THREAD_MAP => |body| {
                let count = body.u64()?;
                let thread = |body: &mut Cursor<'_>| {
                    Some((body.u64()? as i64, lossy(body.padded_text(COMM_SIZE as u64)?)))
                };
                body.repeat(count, thread).map(Self::Threads)
            },
            RecordKind::STAT_CONFIG => |body| {
                let count = body.u64()?;
                body.repeat(count, |body| Some((body.u64()?, body.u64()?))).map(Self::Config)
            },
            RecordKind::STAT => |body| {
                let (id, cpu, thread) = (body.u64()?, body.i32()?.try_into().ok(), body.u32()?);
                Some(Self::Value {
                    id,
                    cpu,
                    thread,
                    totals: [body.u64()?, body.u64()?, body.u64()?],
                })
            },
            RecordKind::STAT_ROUND => {
                |body| Some(Self::Round { is_final: body.u64()? == 1, time: body.u64()? })
            }
            _ => return Ok(None),
        };
        read(&mut record.body()).map(Some).ok_or_else(|| record.malformed())
    }

    /// In this machine's byte order.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let encoder = &mut Encoder::new(&mut bytes, ByteOrder::NATIVE);
        if let Self::Scale { id, unit, .. } = self {
            Header::frame(encoder, |body| {
                body.u64(UPDATE_UNIT);
                body.u64(*id);
                body.aligned_text(unit.as_bytes(), 8);
                (RecordKind::EVENT_UPDATE, 0)
            })?;
        }
        Header::frame(encoder, |body| (self.encode(body), 0))?;
        Ok(bytes)
    }

    fn encode(&self, body: &mut Encoder<'_>) -> RecordKind {
        match self {
            Self::Threads(threads) => {
                body.u64(threads.len() as u64);
                for (tid, comm) in threads {
                    body.u64(*tid as u64);
                    body.aligned_text(&comm.as_bytes()[..comm.len().min(COMM_SIZE - 1)], COMM_SIZE);
                }
                RecordKind::THREAD_MAP
            }
            Self::Cpus(cpus) => {
                let any = cpus.is_empty().then_some(u16::MAX);
                let cpus: Vec<_> = cpus.iter().map(|&cpu| cpu as u16).chain(any).collect();
                body.u16(CPU_LIST);
                body.u16(cpus.len() as u16);
                cpus.iter().for_each(|&cpu| body.u16(cpu));
                let size = 2 * (2 + cpus.len());
                body.zeros(size.next_multiple_of(8) - size);
                RecordKind::CPU_MAP
            }
            Self::Config(settings) => {
                body.u64(settings.len() as u64);
                settings
                    .iter()
                    .flat_map(|&(tag, value)| [tag, value])
                    .for_each(|word| body.u64(word));
                RecordKind::STAT_CONFIG
            }
            &Self::Value { id, cpu, thread, totals } => {
                body.u64(id);
                body.u32(cpu.unwrap_or(u32::MAX));
                body.u32(thread);
                totals.into_iter().for_each(|total| body.u64(total));
                RecordKind::STAT
            }
            &Self::Round { is_final, time } => {
                body.u64(is_final.into());
                body.u64(time);
                RecordKind::STAT_ROUND
            }
            Self::Scale { id, scale, .. } => {
                [UPDATE_SCALE, *id, scale.to_bits()].into_iter().for_each(|word| body.u64(word));
                RecordKind::EVENT_UPDATE
            }
        }
    }
}
