//! The result of a query: any Parquet table with a stack and a weight in each row.

use std::borrow::Cow;
use std::path::Path;

use perf_session::{StoredChain, StoredCode, StoredFrame};
use perfdata_format::{EventKind, Sample, SampleType};

use super::events::Events;
use super::records::RecordWriter;
use super::stacks::StackColumns;
use super::table::{Rows, TableFile};
use crate::Error;
use crate::event_summary::{EVENTS, EventSummary, NANOSECONDS};

/// The names of a column of weights, the likeliest first.
const WEIGHTS: [&str; 3] = ["period", NANOSECONDS, "weight"];
/// Numbers that a query may have kept, and that are no weights.
const NOT_WEIGHTS: [&str; 6] = ["stack_id", "pid", "tid", "cpu", "time_ns", "address"];
/// Stands for the thread's name where there is none.
const ALL_THREADS: &str = "all";

/// It counts as one sample.
pub(super) struct QueryRow {
    event: usize,
    chain: StoredChain,
    period: u64,
    pid: Option<i32>,
    tid: Option<i32>,
    comm: String,
}

impl QueryRow {
    pub(super) fn write(&self, out: &mut RecordWriter) -> std::io::Result<()> {
        let mut sample = Sample::default();
        self.chain.put_into(&mut sample);
        (sample.pid, sample.tid) = (self.pid, self.tid.or(self.pid));
        (sample.period, sample.time) = (Some(self.period), Some(perf_session::Wait::TIME_OF_SUMS));
        out.sample(self.event, sample, &self.comm, None)
    }
}

/// Appends the rows of a file to `found`.
pub(super) fn read(
    path: &Path,
    (code, events): (&mut StoredCode, &mut Events),
    found: &mut Vec<QueryRow>,
) -> Result<(), Error> {
    let refusal = |problem| Error::NotAProfile { path: path.to_owned(), problem };
    let mut table = TableFile::open(path)?;
    while let Some(rows) = table.next_rows()? {
        let has_frames = has_frames(&rows).map_err(refusal)?;
        let weight_name = weight_column(&rows).map_err(refusal)?;
        let weights = rows.numbers(weight_name)?;
        let (stacks, folded) = (StackColumns::of(&rows)?, rows.texts("stack")?);
        let (names, units) = (rows.texts("event")?, rows.texts("unit")?);
        let (pid, tid, comm) = (rows.numbers("pid")?, rows.numbers("tid")?, rows.texts("comm")?);
        let usual_unit = if weight_name == NANOSECONDS { NANOSECONDS } else { EVENTS };

        for row in 0..rows.len() {
            let period = weights.get(row).unwrap_or(0).try_into();
            let period = period.map_err(|_| refusal(format!("`{weight_name}` is negative")))?;
            let name = names.get(row).unwrap_or(weight_name);
            let unit = units.get(row).unwrap_or(usual_unit);
            let event = events.position(name, unit);
            let chain = if has_frames {
                stacks.chain(row, code)
            } else {
                code.add_stack(&unfold(folded.get(row).unwrap_or_default()), None)
            };
            found.push(QueryRow {
                event: event.unwrap_or_else(|| events.add(&event_of(name, unit))),
                chain,
                period,
                pid: pid.get_as(row),
                tid: tid.get_as(row),
                comm: comm.get(row).unwrap_or(ALL_THREADS).to_owned(),
            });
        }
    }
    Ok(())
}

/// Whether its stacks are in `frames`, and not in `stack`.
fn has_frames(rows: &Rows<'_>) -> Result<bool, String> {
    let has = |wanted| rows.columns().any(|(name, _)| name == wanted);
    if has("frames") || has("stack") {
        return Ok(has("frames"));
    }
    Err(format!(
        "it needs a column `frames`, as the stacks of a data set have, or `stack`, with names \
         between semicolons. It has {}",
        listed(rows.columns().map(|(name, _)| name))
    ))
}

fn weight_column<'r>(rows: &'r Rows<'_>) -> Result<&'r str, String> {
    let numeric = rows.columns().filter(|(_, data_type)| data_type.is_numeric());
    let numeric = numeric.map(|(name, _)| name).filter(|name| !NOT_WEIGHTS.contains(name));
    let numeric = Vec::from_iter(numeric);
    match (WEIGHTS.into_iter().find(|name| numeric.contains(name)), numeric.as_slice()) {
        (Some(name), _) | (None, &[name]) => Ok(name),
        (None, []) => Err("it needs a column of weights, such as `sum(period) AS period`".into()),
        (None, _) => {
            Err(format!("any of {} could be its weights; name one `period`", listed(numeric)))
        }
    }
}

fn listed<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let quoted = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
    perf_session::printable_text(quoted.join(", ").as_bytes())
}

fn unfold(stack: &str) -> Vec<StoredFrame<'_>> {
    let frame = |name| StoredFrame { function: Some(Cow::Borrowed(name)), ..Default::default() };
    stack.rsplit(';').filter(|name| !name.is_empty()).map(frame).collect()
}

fn event_of(name: &str, unit: &str) -> EventSummary {
    // The first software event is a clock.
    let kind = if unit == NANOSECONDS { EventKind::SOFTWARE } else { EventKind::RAW };
    EventSummary {
        name: name.to_owned(),
        unit: unit.to_owned(),
        kind: kind.0,
        config: 0,
        frequency: None,
        takes_every_hit: false,
        recorded: SampleType::CALLCHAIN,
        fields: Vec::new(),
    }
}
