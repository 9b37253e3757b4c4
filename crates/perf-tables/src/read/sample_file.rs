//! Reads the samples of one recording, and writes them as records.

use std::ops::Range;

use perf_session::Wait;
use perfdata_format::{Sample, Weight};

use super::events::Events;
use super::fields::FieldColumns;
use super::part::Part;
use super::place_filter::PlaceFilter;
use super::records::RecordWriter;
use super::stacks::Chains;
use super::table::{TableFile, damaged};
use crate::Error;

/// What the samples of all recordings are read with.
pub(super) struct Lookups {
    pub(super) events: Events,
    pub(super) chains: Chains,
    /// The times of day to keep.
    pub(super) times: Option<Range<i64>>,
    pub(super) places: PlaceFilter,
}

pub(super) struct SampleFile {
    table: TableFile,
    part: Part,
    /// What puts its times on the clock of the others.
    clock_shift: u64,
    rows_read: u64,
}

impl SampleFile {
    pub(super) fn open(part: Part, clock_shift: u64) -> Result<Self, Error> {
        Ok(Self { table: TableFile::open(&part.files.samples)?, part, clock_shift, rows_read: 0 })
    }

    /// Writes some more, and gives the number of rows that this took, or `None` at the end.
    pub(super) fn write_more(
        &mut self,
        lookups: &mut Lookups,
        out: &mut RecordWriter,
    ) -> Result<Option<usize>, Error> {
        let Some(rows) = self.table.next_rows()? else {
            return self.check_count().map(|()| None);
        };
        let [event, unit, comm, cgroup] =
            ["event", "unit", "comm", "cgroup"].map(|it| rows.texts(it));
        let (event, unit, comm, cgroup) = (event?, unit?, comm?, cgroup?);
        let (stack_id, period) = (rows.numbers("stack_id")?, rows.numbers("period")?);
        let (time_ns, timestamp) = (rows.numbers("time_ns")?, rows.numbers("timestamp")?);
        let (pid, tid, cpu) = (rows.numbers("pid")?, rows.numbers("tid")?, rows.numbers("cpu")?);
        let (address, weight) = (rows.numbers("address")?, rows.numbers("weight")?);
        let (executable, places) =
            (rows.texts("executable")?, lookups.places.columns(&rows, &self.part)?);
        let (fields, mut raw) = (FieldColumns::of(&rows)?, Vec::new());

        for row in 0..rows.len() {
            let is_in =
                |times: &Range<i64>| timestamp.get(row).is_some_and(|it| times.contains(&it));
            if !lookups.times.as_ref().is_none_or(is_in) || !lookups.places.keeps(&places, row) {
                continue;
            }
            let position = event.get(row).zip(unit.get(row));
            let position = position.and_then(|(name, unit)| lookups.events.position(name, unit));
            let position = position.ok_or_else(|| rows.damaged("a sample has no known event"))?;
            let chain = stack_id.get(row).and_then(|id| lookups.chains.get(&id));
            let lacks_stack = || damaged(&self.part.files.stacks, "it lacks a sample's stack");

            let mut sample = Sample::default();
            chain.ok_or_else(lacks_stack)?.put_into(&mut sample);
            let time = time_ns.get_as(row).map(|time: u64| time.saturating_add(self.clock_shift));
            sample.time = Some(time.unwrap_or(Wait::TIME_OF_SUMS));
            (sample.pid, sample.tid) = (pid.get_as(row), tid.get_as(row));
            (sample.period, sample.cpu) = (period.get_as(row), cpu.get_as(row));
            sample.addr = address.get(row).map(i64::cast_unsigned);
            sample.weight = weight.get_as(row).map(|value| Weight { value, ..Weight::default() });
            let cgroup = cgroup.get(row).map(|path| out.cgroup(path)).transpose();
            sample.cgroup = cgroup.map_err(|error| rows.damaged(error))?;
            fields.write(row, &lookups.events.all[position].fields, &mut raw);
            sample.raw = Some(&raw);
            let written = out.sample(
                position,
                sample,
                comm.get(row).unwrap_or_default(),
                executable.get(row),
            );
            written.map_err(|error| rows.damaged(error))?;
        }
        self.rows_read += rows.len() as u64;
        Ok(Some(rows.len()))
    }

    fn check_count(&self) -> Result<(), Error> {
        let (found, expected) = (self.rows_read, self.part.samples);
        if found == expected {
            return Ok(());
        }
        let problem = format!("it has {found} samples, where its recording had {expected}");
        Err(damaged(&self.part.files.samples, problem))
    }
}
