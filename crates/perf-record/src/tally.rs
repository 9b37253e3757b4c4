//! Counts records as they pass, reading no more of them than it must.

use perf_session::Health;
use perfdata_format::{AttrFlags, LossCause, RecordKind, SampleTimes, SampleType};

use crate::Plan;
use crate::bpf_programs::BpfPrograms;

const HEADER_SIZE: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) bytes: u64,
    pub(crate) samples: u64,
    /// Of losses and throttling.
    pub(crate) health: Health,
    pub(crate) times: Option<SampleTimes>,
    /// The time of the newest record of any kind.
    pub(crate) latest: Option<u64>,
    /// How far before its end a record of tasks or mappings has its time.
    tracking_time_offset: Option<usize>,
    /// Where a sample has its time, if every event's has one.
    time_offset: Option<usize>,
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
        let time_offset = all_timed.then_some(offset);
        Self { time_offset, tracking_time_offset, ..Self::default() }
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
                RecordKind::LOST => {
                    let cause = LossCause::from_misc(u16::from_ne_bytes([record[4], record[5]]));
                    self.health.count_loss(cause, word(HEADER_SIZE + 8).unwrap_or(0));
                }
                RecordKind::THROTTLE => self.health.throttles += 1,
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
