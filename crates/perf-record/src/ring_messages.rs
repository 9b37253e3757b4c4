//! Turns what eBPF programs emit through ring buffers into samples.
//!
//! A ring buffer keeps only the data, so a sample has the time at which it was read, and no thread.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use bpf_loader::Reader;
use event_targets::sampling::{Counters, Objects};
use perfdata_format::{CpuMode, Lost, Record, RecordBuffer, Sample, SampleId};

use crate::{Clock, Error, Plan};

/// A record's size has 16 bits, and its other fields take some of that.
const LONGEST_MESSAGE: usize = 63 << 10;
/// What perf has for a process, thread or CPU that is not known.
const UNKNOWN: i32 = -1;

#[derive(Debug)]
pub(crate) struct RingMessages {
    rings: Vec<Ring>,
    clock: Option<Clock>,
    /// Programs go on while the events are off, and what they emit then is dropped.
    pub(crate) is_on: bool,
}

#[derive(Debug)]
struct Ring {
    reader: Reader,
    /// Its event's position in the plan.
    event: usize,
    id: Option<u64>,
}

impl RingMessages {
    pub(crate) fn open(plan: &Plan, objects: &Objects, counters: &Counters) -> Result<Self, Error> {
        let mut rings = Vec::new();
        for (event, planned) in plan.events().enumerate() {
            if let Some(reader) = objects.ring_reader(planned)? {
                rings.push(Ring { reader, event, id: counters.ids(event).first().copied() });
            }
        }
        Ok(Self { rings, clock: plan.clock, is_on: !plan.options.schedule.0.starts_disabled })
    }

    /// Each is readable when it has messages.
    pub(crate) fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.iter().map(|ring| ring.reader.as_fd())
    }

    /// `latest_time` serves where the recording's clock is the kernel's own.
    pub(crate) fn drain(
        &mut self,
        latest_time: Option<u64>,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        for Ring { reader, event, id } in &mut self.rings {
            let now = || self.clock.map(Clock::now).or(latest_time);
            let (mut written, mut too_long) = (Ok(()), 0);
            let read = reader.read(Duration::ZERO, |message| {
                if !self.is_on || written.is_err() {
                    return;
                }
                if message.bytes.len() > LONGEST_MESSAGE {
                    too_long += 1;
                    return;
                }
                let mut sample = Sample::default();
                (sample.pid, sample.tid) = (Some(UNKNOWN), Some(UNKNOWN));
                (sample.cpu, sample.cpu_mode) = (Some(UNKNOWN.cast_unsigned()), CpuMode::KERNEL);
                (sample.time, sample.id, sample.period) = (now(), *id, Some(1));
                sample.raw = Some(message.bytes);
                written =
                    out.write_event_record(*event, &Record::Sample(sample), &SampleId::default());
            });
            read.map_err(io::Error::other).and(written)?;
            if too_long > 0 {
                log::warn!("messages of over 63 KiB do not fit in a recording, and count as lost");
                let mut sample_id = SampleId::default();
                (sample_id.id, sample_id.time) = (*id, now());
                let lost = Lost { id: id.unwrap_or(0), lost: too_long };
                out.write_event_record(*event, &Record::Lost(lost), &sample_id)?;
            }
        }
        Ok(())
    }
}
