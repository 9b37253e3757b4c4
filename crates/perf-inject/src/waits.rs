//! Gives the length of each wait to the sample that says where its thread left the CPU.

use std::io::{self, Write};

use foldhash::HashMap;
use perf_session::{BatchItem, BatchOptions, BatchSample, FieldValue};
use perfdata_format::{ByteOrder, Record, SampleType, Writer};

use crate::error::Error;
use crate::input::Input;
use crate::options::Options;
use crate::reordered;

const SWITCH: &str = "sched:sched_switch";
const EXIT: &str = "sched:sched_process_exit";
const STATISTICS: &str = "sched:sched_stat_";

/// A sample's first fields, in their order. Each is one word, as its header is.
const LEADING_FIELDS: [SampleType; 9] = [
    SampleType::IDENTIFIER,
    SampleType::IP,
    SampleType::TID,
    SampleType::TIME,
    SampleType::ADDR,
    SampleType::ID,
    SampleType::STREAM_ID,
    SampleType::CPU,
    SampleType::PERIOD,
];

/// The same recording with the merged samples, in a temporary file and in order of time.
pub(crate) fn merge(input: &Input, options: &Options) -> Result<Input, Error> {
    let metadata = input.reader()?.metadata().clone();
    let mut merger = Merger { order: metadata.byte_order, switches: HashMap::default() };
    let (session, mut writer) = reordered::start(input, metadata, options)?;
    let needed = SampleType::TID | SampleType::TIME | SampleType::PERIOD | SampleType::RAW;
    let has = |name: &str| {
        let mut events = session.recording().events.iter();
        events.any(|event| event.name.starts_with(name) && event.attr.sample_type.contains(needed))
    };
    if !has(SWITCH) || !has(STATISTICS) {
        return Err(Error::NoSchedulerStatistics);
    }
    let mut unnamed = BatchOptions::default();
    unnamed.no_names = true;
    for batch in session.batches(unnamed) {
        for item in batch?.items() {
            let written = match item {
                BatchItem::Sample(sample) => merger.sample(&sample, &mut writer),
                BatchItem::SideRecord(record) => writer.write_bytes(record.bytes),
                _ => Ok(()),
            };
            written.map_err(Error::Temporary)?;
        }
        writer.write_record(&Record::FinishedRound).map_err(Error::Temporary)?;
    }
    Ok(Input::File(writer.finish().map_err(Error::Temporary)?))
}

struct Merger {
    order: ByteOrder,
    /// By thread, its latest switch and the fields that that has.
    switches: HashMap<i32, (Vec<u8>, SampleType)>,
}

impl Merger {
    fn sample(&mut self, sample: &BatchSample<'_>, out: &mut Writer<impl Write>) -> io::Result<()> {
        let name = &sample.event.name;
        if name.starts_with(SWITCH) {
            self.switches
                .insert(sample.tid, (sample.bytes().to_vec(), sample.event.attr.sample_type));
        } else if name.starts_with(EXIT) {
            self.switches.remove(&sample.tid);
        } else if !name.starts_with(STATISTICS) {
            out.write_bytes(sample.bytes())?;
        } else if let Some(FieldValue::Signed(tid)) = sample.field("pid")
            && let Some((switch, fields)) = self.switches.get_mut(&(tid as i32))
        {
            let changes =
                [(SampleType::TIME, sample.time.unwrap_or(0)), (SampleType::PERIOD, sample.period)];
            for (field, value) in changes.into_iter().filter(|(field, _)| fields.contains(*field)) {
                let word = if self.order == ByteOrder::Big {
                    value.to_be_bytes()
                } else {
                    value.to_le_bytes()
                };
                switch[offset_of(field, *fields)..][..word.len()].copy_from_slice(&word);
            }
            out.write_bytes(switch)?;
        }
        Ok(())
    }
}

fn offset_of(field: SampleType, fields: SampleType) -> usize {
    let earlier = LEADING_FIELDS.into_iter().take_while(|&earlier| earlier != field);
    size_of::<u64>() * (1 + earlier.filter(|&earlier| fields.contains(earlier)).count())
}
