//! One recording of a data set, as its row describes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use perfdata_format::{ClockReference, CpuCount, Features, SampleType};

use super::table::{Rows, TableFile, files_under};
use crate::Error;
use crate::data_set::{Table, check_version};
use crate::event_summary::{EventSummary, OPTIONAL_COLUMNS};

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) id: String,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) events: Vec<EventSummary>,
    /// What is left of its header.
    pub(super) header: Features,
    /// Its earliest and latest sample, on its own clock.
    pub(super) span: Option<(u64, u64)>,
    /// The microseconds from 1970 to the earliest.
    pub(super) start_time: Option<i64>,
    pub(super) samples: u64,
    pub(super) lost: u64,
    pub(super) throttles: u64,
    pub(super) is_complete: bool,
    pub(super) warnings: Vec<String>,
    pub(super) samples_file: PathBuf,
    pub(super) stacks_file: PathBuf,
}

impl Part {
    /// All those of a data set. One whose samples have no file is still being added.
    pub(super) fn all_in(folder: &Path) -> Result<Vec<Self>, Error> {
        check_version(folder)?;
        let [samples, stacks, recordings] =
            [Table::Samples, Table::Stacks, Table::Recordings].map(|table| table.folder(folder));
        let mut parts = Vec::new();
        let files = if samples.exists() { files_under(&samples)? } else { Vec::new() };
        for file in &files {
            let name = file.strip_prefix(&samples).unwrap_or(file);
            let mut table = TableFile::open(&recordings.join(name))?;
            while let Some(rows) = table.next_rows()? {
                for row in 0..rows.len() {
                    parts.push(Self::of_row(&rows, row, file.clone(), stacks.join(name))?);
                }
            }
        }
        Ok(parts)
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.header.hostname.as_deref()
    }

    /// Its value for a key of `--where`. A label hides a column of the same name.
    pub(super) fn value_of(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str).or(match key {
            "host" => self.host(),
            "recording_id" => Some(&self.id),
            _ => None,
        })
    }

    /// The times of its earliest and latest sample, in microseconds since 1970.
    pub(super) fn times_of_day(&self) -> Option<(i64, i64)> {
        let (start, (first, last)) = self.start_time.zip(self.span)?;
        Some((start, start.saturating_add_unsigned(last.saturating_sub(first).div_ceil(1000))))
    }

    fn of_row(
        rows: &Rows<'_>,
        row: usize,
        samples_file: PathBuf,
        stacks_file: PathBuf,
    ) -> Result<Self, Error> {
        let text = |name| Ok::<_, Error>(rows.texts(name)?.get(row).map(str::to_owned));
        let number = |name| Ok::<_, Error>(rows.numbers(name)?.get_as::<u64>(row));
        let (span, start_time) =
            (number("start_ns")?.zip(number("end_ns")?), rows.numbers("start_time")?.get(row));

        let mut header = Features::default();
        (header.hostname, header.os_release) = (text("host")?, text("os_release")?);
        (header.arch, header.cpu_description) = (text("arch")?, text("cpu_model")?);
        header.command_line = Some(list_of_texts(rows, "command", row)?);
        let cpus = rows.numbers("cpus")?.get_as(row);
        header.cpu_count = cpus.map(|online| CpuCount { available: online, online });
        header.clock_reference = span.zip(start_time).and_then(|((first, _), start)| {
            let clock_time = first / 1000 * 1000;
            let wall_time = u64::try_from(start).ok()?.checked_mul(1000)?;
            Some(ClockReference { wall_time, clock_time, ..ClockReference::default() })
        });

        Ok(Self {
            id: text("recording_id")?.ok_or_else(|| rows.damaged("a recording has no ID"))?,
            labels: map_of_texts(rows, "labels", row)?.into_iter().collect(),
            events: events(rows, row)?,
            header,
            span,
            start_time,
            samples: number("samples")?.unwrap_or(0),
            lost: number("lost")?.unwrap_or(0),
            throttles: number("throttles")?.unwrap_or(0),
            is_complete: rows.flags("complete")?[row],
            warnings: list_of_texts(rows, "warnings", row)?,
            samples_file,
            stacks_file,
        })
    }
}

fn events(recordings: &Rows<'_>, row: usize) -> Result<Vec<EventSummary>, Error> {
    let lists = recordings.lists("events")?;
    let rows = &lists.elements;
    let event = |row| {
        let filled = list_of_texts(rows, "columns", row)?;
        let recorded =
            OPTIONAL_COLUMNS.iter().filter(|(name, _)| filled.iter().any(|it| it == name));
        Ok(EventSummary {
            name: rows.texts("name")?.owned(row),
            unit: rows.texts("unit")?.owned(row),
            kind: rows.numbers("type")?.get_as(row).unwrap_or(0),
            config: rows.numbers("config")?.get(row).map_or(0, i64::cast_unsigned),
            frequency: rows.numbers("frequency")?.get_as(row),
            takes_every_hit: rows.flags("every_hit")?[row],
            recorded: recorded.map(|&(_, field)| field).collect::<SampleType>(),
            fields: map_of_texts(rows, "fields", row)?,
        })
    };
    if lists.range(row).is_empty() {
        return Err(recordings.damaged("a recording has no events"));
    }
    lists.range(row).map(event).collect()
}

fn list_of_texts(rows: &Rows<'_>, column: &str, row: usize) -> Result<Vec<String>, Error> {
    let lists = rows.lists(column)?.map(|elements| elements.texts("element"))?;
    Ok(lists.range(row).map(|element| lists.elements.owned(element)).collect())
}

fn map_of_texts(rows: &Rows<'_>, column: &str, row: usize) -> Result<Vec<(String, String)>, Error> {
    let maps = rows.lists(column)?;
    let (keys, values) = (maps.elements.texts("key")?, maps.elements.texts("value")?);
    Ok(maps.range(row).map(|entry| (keys.owned(entry), values.owned(entry))).collect())
}
