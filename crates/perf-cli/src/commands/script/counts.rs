//! `script` on a file of `stat record`: a line for each counter in each interval.

use std::collections::BTreeMap;
use std::io::{self, Write};

use perf_session::{Recording, Sample, Session, SideRecord, Worker, printable_text};
use perfdata_format::{Container, FeatureId, Framer, RecordKind, StatRecord};

const HEADING: &str =
    "CPU   THREAD             VAL             ENA             RUN            TIME EVENT";

/// Whether it says so, or else is a pipe whose events have no period and no fields to sample.
pub(super) fn are_held_by(recording: &Recording) -> bool {
    let mut attrs = recording.events.iter().map(|event| &event.attr);
    recording.metadata.feature_ids().contains(&FeatureId::STAT)
        || matches!(recording.container, Container::Pipe { .. })
            && attrs.all(|attr| attr.sample_period == 0 && attr.sample_type.is_empty())
}

pub(super) fn write(mut session: Session, mut out: impl Write + Send) -> anyhow::Result<()> {
    let recording = session.recording().clone();
    session.options_mut().side_records =
        vec![RecordKind::THREAD_MAP, RecordKind::STAT, RecordKind::STAT_ROUND];
    writeln!(out, "{HEADING}")?;
    let (framer, mut table) = (Framer::new(&recording.metadata), Table::default());
    let commit = |records: &mut Vec<u8>| {
        for record in framer.records(&std::mem::take(records)) {
            if let Some(record) = StatRecord::parse(record).map_err(io::Error::other)? {
                table.take(record, &recording, &mut out)?;
            }
        }
        out.flush()
    };
    session.run(|| SideRecords, commit)?;
    Ok(())
}

struct SideRecords;

impl Worker for SideRecords {
    type Output = Vec<u8>;

    fn sample(&mut self, _sample: &Sample<'_>, _records: &mut Vec<u8>) {}

    fn side_record(&mut self, record: &SideRecord<'_>, records: &mut Vec<u8>) {
        records.extend_from_slice(record.bytes);
    }
}

/// The positions of its event and of its thread, and its CPU.
type Counter = (usize, u32, Option<u32>);

#[derive(Default)]
struct Table {
    threads: Vec<(i64, String)>,
    /// Each one's count, and nanoseconds enabled and running, since the start.
    totals: BTreeMap<Counter, [u64; 3]>,
    /// The same, at the end of the interval before.
    previous: BTreeMap<Counter, [u64; 3]>,
}

impl Table {
    fn take(
        &mut self,
        record: StatRecord,
        recording: &Recording,
        out: impl Write,
    ) -> io::Result<()> {
        match record {
            StatRecord::Threads(threads) => self.threads = threads,
            StatRecord::Value { id, cpu, thread, totals } => {
                let mut events = recording.metadata.events.iter();
                let event = events.position(|event| event.ids.contains(&id));
                self.totals.extend(event.map(|event| ((event, thread, cpu), totals)));
            }
            StatRecord::Round { time, .. } => self.end_round(time, recording, out)?,
            _ => {}
        }
        Ok(())
    }

    fn end_round(
        &mut self,
        time: u64,
        recording: &Recording,
        mut out: impl Write,
    ) -> io::Result<()> {
        for (counter @ &(event, thread, cpu), totals) in &self.totals {
            let before = self.previous.get(counter).copied().unwrap_or_default();
            let [count, enabled, running] =
                [0, 1, 2].map(|part| totals[part].saturating_sub(before[part]));
            let cpu = cpu.map_or(-1, i64::from);
            let tid = self.threads.get(thread as usize).map_or(-1, |(tid, _)| *tid);
            let name = printable_text(recording.events[event].name.as_bytes());
            writeln!(out, "{cpu:3} {tid:8} {count:15} {enabled:15} {running:15} {time:15} {name}")?;
        }
        self.previous.clone_from(&self.totals);
        Ok(())
    }
}
