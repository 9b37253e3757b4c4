//! One CPU's event and buffer for a perf event array. aya's keep no time, process or thread.

use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use perf_events::{Counter, Ring};
use perfdata_format::{Attr, AttrFlags, EventKind, ReadFormat, SampleType};

use super::Sender;
use crate::{Map, Plain, Result};

/// `PERF_COUNT_SW_BPF_OUTPUT`.
const BPF_OUTPUT: u64 = 10;
const RECORD_LOST: u32 = 2;
const RECORD_SAMPLE: u32 = 9;

/// Its event cannot be inherited, so it watches the whole CPU.
#[derive(Debug)]
pub(super) struct PerfBuffer {
    cpu: u32,
    ring: Ring,
    event: Counter,
    /// As the buffer's records tell it, which is only once it has room again.
    noted_lost: u64,
    pub(super) lost: u64,
}

impl PerfBuffer {
    pub(super) fn open(map: &Map, cpu: u32) -> Result<Self> {
        let failed = |cause| map.failed("open a buffer for", cause);
        let pages = map.description.buffer_size.div_ceil(perf_events::page_size());
        // Linux 6.0 began to count lost records.
        let event = open_event(cpu, ReadFormat::LOST)
            .or_else(|_| open_event(cpu, ReadFormat::empty()))
            .map_err(failed)?;
        let ring = Ring::map(&event, pages.next_power_of_two()).map_err(failed)?;
        map.put(&cpu.to_ne_bytes(), &event.as_fd().as_raw_fd().to_ne_bytes())?;
        Ok(Self { cpu, ring, event, noted_lost: 0, lost: 0 })
    }

    /// Lends each message, and says how many there were. `map` is for a warning.
    pub(super) fn drain(&mut self, map: &str, mut take: impl FnMut(&[u8], Sender)) -> usize {
        let (cpu, mut count) = (self.cpu, 0);
        let Ok(()) = self.ring.drain(|mut records| {
            while let Some((kind, body)) = next_record(&mut records) {
                match (kind, message(cpu, body)) {
                    (RECORD_SAMPLE, Some((bytes, sender))) => {
                        take(bytes, sender);
                        count += 1;
                    }
                    (RECORD_LOST, _) => self.noted_lost += field(body, 8).unwrap_or(0_u64),
                    _ => {}
                }
            }
            Ok::<(), Infallible>(())
        });
        if self.ring.may_have_overflowed() {
            let counted = self.event.read().ok().and_then(|reading| reading.lost);
            let newly_lost = counted.unwrap_or(self.noted_lost).saturating_sub(self.lost);
            if newly_lost > 0 {
                log::warn!(
                    "{newly_lost} messages of {map:?} were lost, as the buffer of CPU {cpu} was full"
                );
                self.lost += newly_lost;
            }
        }
        count
    }
}

impl AsFd for PerfBuffer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }
}

fn open_event(cpu: u32, read_format: ReadFormat) -> io::Result<Counter> {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.read_format) = (EventKind::SOFTWARE, BPF_OUTPUT, read_format);
    (attr.sample_period, attr.wakeup_events) = (1, 1);
    attr.sample_type = SampleType::TID | SampleType::TIME | SampleType::RAW;
    (attr.flags, attr.clockid) = (AttrFlags::USE_CLOCKID, libc::CLOCK_MONOTONIC);
    Counter::open(&attr, perf_events::Scope::Cpu(cpu), None).map_err(io::Error::other)
}

/// Its type, and what follows its header.
fn next_record<'a>(records: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let record = records.split_off(..usize::from(field::<u16>(records, 6)?))?;
    Some((field(record, 0)?, record.get(8..)?))
}

fn message(cpu: u32, sample: &[u8]) -> Option<(&[u8], Sender)> {
    let sender =
        Sender { cpu, pid: field(sample, 0)?, tid: field(sample, 4)?, time: field(sample, 8)? };
    Some((sample.get(20..20 + field::<u32>(sample, 16)? as usize)?, sender))
}

fn field<T: Plain>(bytes: &[u8], offset: usize) -> Option<T> {
    T::read_from(bytes.get(offset..)?)
}
