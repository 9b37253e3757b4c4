//! Counts records as they pass, reading no more of them than it must.

use perfdata_format::{AttrFlags, RecordKind, SampleTimes, SampleType};

use crate::Plan;
use crate::bpf_programs::BpfPrograms;
use crate::counters::Counters;

const HEADER_SIZE: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) bytes: u64,
    pub(crate) samples: u64,
    pub(crate) lost: u64,
    pub(crate) throttles: u64,
    pub(crate) times: Option<SampleTimes>,
    /// The time of the newest record of any kind.
    pub(crate) latest: Option<u64>,
    /// How far before its end a record of tasks or mappings has its time.
    tracking_time_offset: Option<usize>,
    /// Where a sample has its time, if every event's has one.
    time_offset: Option<usize>,
    /// For each event, whether a timer drives it.
    is_clock: Vec<bool>,
}

impl Tally {
    pub(crate) fn new(plan: &Plan) -> Self {
        // A plan gives these fields, which precede the time, to all events or to none.
        let earlier = SampleType::IDENTIFIER | SampleType::IP | SampleType::TID;
        let layouts: Vec<_> = plan.events().map(|event| event.attr.sample_type).collect();
        let all_timed = layouts.iter().all(|fields| fields.contains(SampleType::TIME));
        let offset = HEADER_SIZE + 8 * (layouts[0] & earlier).iter().count();
        let later =
            SampleType::ID | SampleType::STREAM_ID | SampleType::CPU | SampleType::IDENTIFIER;
        let tracker = plan.events().find(|event| event.attr.flags.contains(AttrFlags::TASK));
        let tracking_time_offset = (tracker.filter(|_| all_timed))
            .map(|event| 8 + 8 * (event.attr.sample_type & later).iter().count());
        let is_clock = (plan.events()).map(|it| it.attr.is_clock()).collect();
        let time_offset = all_timed.then_some(offset);
        Self { time_offset, tracking_time_offset, is_clock, ..Self::default() }
    }

    /// The event, ID and count of each counter that has lost samples, after the last drain.
    ///
    /// Linux 7.3 adds to a clock's count the periods that passed while its timer was late, as it
    /// often is in a virtual machine. No sample was taken for those, and no buffer would help.
    pub(crate) fn lost_samples(&self, counters: &Counters) -> Vec<(usize, u64, u64)> {
        let had_room = !counters.may_have_overflowed();
        let (late, lost): (Vec<_>, Vec<_>) =
            counters.losses().partition(|&(event, ..)| had_room && self.is_clock[event]);
        if let skipped @ 1.. = late.iter().map(|&(.., count)| count).sum::<u64>() {
            log::debug!("the kernel's timer was late, and skipped {skipped} sampling periods");
        }
        lost
    }

    pub(crate) fn add(&mut self, records: &[u8], programs: &mut BpfPrograms) {
        self.bytes += records.len() as u64;
        for (kind, record) in split_records(records) {
            let word = |offset| Some(u64::from_ne_bytes(*record.get(offset..)?.first_chunk()?));
            let time_offset = match kind {
                RecordKind::SAMPLE => self.time_offset,
                RecordKind::THROTTLE | RecordKind::UNTHROTTLE => Some(HEADER_SIZE),
                // These have the layout of any event, and come just before another record.
                RecordKind::LOST | RecordKind::LOST_SAMPLES | RecordKind::READ => None,
                _ => self.tracking_time_offset.and_then(|offset| record.len().checked_sub(offset)),
            };
            let time = time_offset.and_then(word);
            self.latest = self.latest.max(time);
            match kind {
                RecordKind::SAMPLE => {
                    self.samples += 1;
                    if let Some(time) = time {
                        SampleTimes::include(&mut self.times, time);
                    }
                }
                RecordKind::LOST => self.lost += word(HEADER_SIZE + 8).unwrap_or(0),
                RecordKind::THROTTLE => self.throttles += 1,
                RecordKind::BPF_EVENT => programs.note_record(record),
                _ => {}
            }
        }
    }
}

/// The records in a run from a ring buffer, each with its type.
pub(crate) fn split_records(mut records: &[u8]) -> impl Iterator<Item = (RecordKind, &[u8])> {
    std::iter::from_fn(move || {
        let &[a, b, c, d, _, _, e, f] = records.first_chunk()?;
        let size = usize::from(u16::from_ne_bytes([e, f])).max(HEADER_SIZE);
        Some((RecordKind(u32::from_ne_bytes([a, b, c, d])), records.split_off(..size)?))
    })
}
