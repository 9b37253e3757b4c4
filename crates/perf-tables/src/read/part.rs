//! One recording of a data set, as its row describes it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use perfdata_format::{ClockReference, CpuCount, Features, SampleType};

use super::table::{Rows, TableFile, chosen_files_under, files_under};
use crate::Error;
use crate::data_set::{RecordingFiles, Table, check_version};
use crate::event_summary::{EventSummary, OPTIONAL_COLUMNS};

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) id: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) events: Vec<EventSummary>,
    /// What is left of its header.
    pub(crate) header: Features,
    /// Its earliest and latest sample, on its own clock.
    pub(crate) span: Option<(u64, u64)>,
    /// The microseconds from 1970 to the earliest, and to the latest.
    pub(crate) start_time: Option<i64>,
    pub(crate) end_time: Option<i64>,
    pub(crate) samples: u64,
    pub(crate) lost: u64,
    pub(crate) throttles: u64,
    pub(crate) is_complete: bool,
    pub(crate) warnings: Vec<String>,
    /// How many of an agent's it has, or zero if no agent wrote it.
    pub(crate) intervals: u64,
    /// The IDs of the recordings that it was merged from.
    pub(crate) replaces: Vec<String>,
    pub(crate) files: RecordingFiles,
    /// Keeps an agent from merging its files away.
    _readers_lock: Option<Arc<File>>,
}

impl Part {
    /// All those of a data set. One whose samples have no file is still being added.
    pub(crate) fn all_in(folder: &Path) -> Result<Vec<Self>, Error> {
        check_version(folder)?;
        let samples = Table::Samples.folder(folder);
        if !samples.exists() {
            return Ok(Vec::new());
        }
        // Not every file system has locks.
        let lock = File::open(&samples).ok().filter(|it| it.lock_shared().is_ok()).map(Arc::new);
        let merged =
            chosen_files_under(&samples, &|name| RecordingFiles::id_of_merged(name).is_some());
        let mut parts = Vec::new();
        for file in files_under(&samples)?.into_iter().chain(merged?) {
            let mut files =
                RecordingFiles::new(folder, file.strip_prefix(&samples).unwrap_or(&file));
            let name = file.file_name().unwrap_or_default().as_encoded_bytes();
            if let Some(id) = RecordingFiles::id_of_merged(name) {
                files = RecordingFiles { samples: file.clone(), ..files.beside(id) };
            }
            let found = Self::all_of(&files)?.into_iter();
            parts.extend(found.map(|part| Self { _readers_lock: lock.clone(), ..part }));
        }
        Ok(parts)
    }

    /// Those that a file of rows describes, which is one if we wrote it.
    pub(crate) fn all_of(files: &RecordingFiles) -> Result<Vec<Self>, Error> {
        let (mut table, mut parts) = (TableFile::open(&files.row)?, Vec::new());
        while let Some(rows) = table.next_rows()? {
            for row in 0..rows.len() {
                parts.push(Self::of_row(&rows, row, files.clone())?);
            }
        }
        Ok(parts)
    }

    /// The nanoseconds from 1970 to when its clock was at zero.
    pub(crate) fn clock_origin(&self) -> Option<u64> {
        let clocks = self.header.clock_reference.as_ref()?;
        Some(clocks.wall_time.saturating_sub(clocks.clock_time))
    }

    pub(crate) fn host(&self) -> Option<&str> {
        self.header.hostname.as_deref()
    }

    /// Its value for a key of `--where`. A label hides a column of the same name.
    pub(crate) fn value_of(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str).or(match key {
            "host" => self.host(),
            "recording_id" => Some(&self.id),
            _ => None,
        })
    }

    /// The times of its earliest and latest sample, in microseconds since 1970.
    pub(crate) fn times_of_day(&self) -> Option<(i64, i64)> {
        self.start_time.zip(self.end_time)
    }

    fn of_row(rows: &Rows<'_>, row: usize, files: RecordingFiles) -> Result<Self, Error> {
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
            end_time: rows.numbers("end_time")?.get(row),
            samples: number("samples")?.unwrap_or(0),
            lost: number("lost")?.unwrap_or(0),
            throttles: number("throttles")?.unwrap_or(0),
            is_complete: rows.flags("complete")?[row],
            warnings: list_of_texts(rows, "warnings", row)?,
            intervals: number("intervals")?.unwrap_or(0),
            replaces: list_of_texts(rows, "replaces", row)?,
            files,
            _readers_lock: None,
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
