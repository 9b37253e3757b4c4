//! Writes the rows of several recordings as those of one, with each stack once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use arrow_schema::ArrowError;
use arrow_select::filter::filter_record_batch;
use foldhash::HashSet;
use perf_export::Draft;

use crate::data_set::RecordingFiles;
use crate::event_summary::EventSummary;
use crate::parquet_file::ParquetFile;
use crate::read::{Part, TableFile, damaged};
use crate::tables::{amount, events_column, texts_column};
use crate::{DataSet, Error, columns, identity};

const MOST_WARNINGS: usize = 8;
const WARNING_PREFIX: &str = "in one interval, ";

/// Leaves the samples under the name that [`RecordingFiles::merged`] gives.
pub(super) fn write(data_set: &DataSet, parts: &[&Part]) -> Result<RecordingFiles, Error> {
    let id = identity::id_of_merged(parts.iter().map(|part| part.id.as_str()));
    let files = parts[0].files.beside(&id);
    let copier = Copier { data_set, id: &id };

    let row_file = [&parts[0].files.row].into_iter();
    let row = copier.copy(row_file, files.row.clone(), |row| with_columns(row, totals(parts)))?;
    let mut seen = HashSet::default();
    let stack_files = parts.iter().map(|part| &part.files.stacks);
    let stacks = copier.copy(stack_files, files.stacks.clone(), |rows| unseen(rows, &mut seen))?;
    let sample_files = parts.iter().map(|part| &part.files.samples);
    let samples = copier.copy(sample_files, files.merged(), |rows| Ok(rows.clone()))?;

    let publish = || {
        let _no_writers = data_set.lock()?;
        [row, stacks, samples].into_iter().try_for_each(Draft::publish)
    };
    publish().map_err(|cause| data_set.failure(cause))?;
    Ok(files)
}

struct Copier<'c> {
    data_set: &'c DataSet,
    id: &'c str,
}

impl Copier<'_> {
    /// Gives the rows of `sources` the new ID, after `change`.
    fn copy<'p>(
        &self,
        sources: impl Iterator<Item = &'p PathBuf>,
        target: PathBuf,
        mut change: impl FnMut(&RecordBatch) -> Result<RecordBatch, ArrowError>,
    ) -> Result<Draft, Error> {
        let failed = |cause| self.data_set.failure(cause);
        let mut opened = None;
        for source in sources {
            let mut table = TableFile::open(source)?;
            while let Some(rows) = table.next_batch()? {
                let rows = change(&rows).and_then(|rows| self.with_new_id(&rows));
                let rows = rows.map_err(|error| damaged(source, error))?;
                let (file, schema) = match opened.take() {
                    Some(opened) => opened,
                    None => (self.create(&target, &rows).map_err(failed)?, rows.schema()),
                };
                if schema.fields() != rows.schema().fields() {
                    return Err(damaged(source, "it has other columns than the file before it"));
                }
                opened.insert((file, schema)).0.write(&rows).map_err(failed)?;
            }
        }
        let (file, _) = opened.ok_or_else(|| damaged(&target, "it would have no rows"))?;
        file.finish().map_err(failed)
    }

    fn create(&self, target: &Path, first: &RecordBatch) -> std::io::Result<ParquetFile> {
        ParquetFile::create(target.to_owned(), first.schema(), self.data_set.readable_by)
    }

    fn with_new_id(&self, rows: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        with_columns(rows, vec![("recording_id", columns::repeated(self.id, rows.num_rows()))])
    }
}

fn unseen(
    stacks: &RecordBatch,
    seen: &mut HashSet<Option<i64>>,
) -> Result<RecordBatch, ArrowError> {
    let ids = stacks.column_by_name("stack_id").and_then(|ids| ids.as_primitive_opt::<Int64Type>());
    let ids = ids.ok_or_else(|| ArrowError::SchemaError("it has no stack_id".into()))?;
    filter_record_batch(
        stacks,
        &BooleanArray::from(Vec::from_iter(ids.iter().map(|id| seen.insert(id)))),
    )
}

fn with_columns(rows: &RecordBatch, new: columns::Columns) -> Result<RecordBatch, ArrowError> {
    let mut all = rows.columns().to_vec();
    for (name, column) in new {
        all[rows.schema().index_of(name)?] = column;
    }
    RecordBatch::try_new(rows.schema(), all)
}

/// The columns in which the new row differs from that of the first part.
fn totals(parts: &[&Part]) -> columns::Columns {
    let number =
        |number: Option<u64>| -> ArrayRef { Arc::new(Int64Array::from(vec![number.map(amount)])) };
    let sum = |count: fn(&Part) -> u64| {
        number(Some(parts.iter().map(|part| count(part)).fold(0, u64::saturating_add)))
    };
    let end_time = parts.iter().filter_map(|part| part.end_time).max();
    let replaced = parts.iter().flat_map(|part| part.replaces.iter().chain([&part.id]));
    vec![
        ("events", events_column(&Vec::from_iter(&events(parts)))),
        ("end_time", columns::timestamps(vec![end_time].into())),
        ("end_ns", number(parts.iter().filter_map(|part| Some(part.span?.1)).max())),
        ("samples", sum(|part| part.samples)),
        ("lost", sum(|part| part.lost)),
        ("throttles", sum(|part| part.throttles)),
        ("complete", Arc::new(BooleanArray::from(vec![parts.iter().all(|part| part.is_complete)]))),
        ("warnings", texts_column(warnings(parts))),
        ("intervals", sum(|part| part.intervals)),
        ("replaces", texts_column(replaced.cloned())),
    ]
}

fn events(parts: &[&Part]) -> Vec<EventSummary> {
    let mut events: Vec<EventSummary> = Vec::new();
    for event in parts.iter().flat_map(|part| &part.events) {
        match events.iter_mut().find(|known| known.name == event.name && known.unit == event.unit) {
            Some(known) => known.merge(event),
            None => events.push(event.clone()),
        }
    }
    events
}

/// One of each kind, as most differ only in their numbers. Those of losses come first.
fn warnings(parts: &[&Part]) -> impl Iterator<Item = String> {
    let mut by_losses = parts.to_vec();
    by_losses.sort_by_key(|part| std::cmp::Reverse(part.lost));
    let all = by_losses.into_iter().flat_map(|part| &part.warnings);
    let mut kinds = HashSet::default();
    all.map(|warning| warning.trim_start_matches(WARNING_PREFIX))
        .filter(move |warning| kinds.insert(warning.replace(|it: char| it.is_ascii_digit(), "")))
        .take(MOST_WARNINGS)
        .map(|warning| [WARNING_PREFIX, warning].concat())
}
