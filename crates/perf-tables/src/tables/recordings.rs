//! The one row of a recording.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int32Array, Int64Array, RecordBatch, StringArray};
use perf_session::{BatchSample, Recording, Summary, printable_text};

use super::fields::keys_and_columns;
use super::samples::time_of;
use super::{amount, events, time_of_day};
use crate::columns;
use crate::event_summary::EventSummary;

/// What is known of a recording only from its samples.
#[derive(Default)]
pub(crate) struct RecordingRow {
    is_of_interval: bool,
    samples: u64,
    /// The earliest and the latest.
    times: Option<(u64, u64)>,
    /// By position, those that have samples.
    events: BTreeMap<usize, EventSummary>,
}

impl RecordingRow {
    pub(crate) fn of_interval() -> Self {
        Self { is_of_interval: true, ..Self::default() }
    }

    pub(crate) fn add_sample(&mut self, sample: &BatchSample<'_>) {
        self.samples += 1;
        let summary = || EventSummary::of(sample, keys_and_columns(sample));
        self.events.entry(sample.event.index).or_insert_with(summary);
        if let Some(time) = time_of(sample) {
            let (first, last) = self.times.unwrap_or((time, time));
            self.times = Some((first.min(time), last.max(time)));
        }
    }

    pub(crate) fn finish(
        &self,
        (recording_id, recording): (&str, &Recording),
        labels: &BTreeMap<String, String>,
        summary: &Summary,
    ) -> RecordBatch {
        let health = &summary.health;
        let is_complete =
            summary.is_whole() && summary.damaged_records() + summary.unattributed_samples == 0;
        let stored_labels = recording.stored.iter().flat_map(|stored| &stored.labels);
        let labels = BTreeMap::from_iter(stored_labels.chain(labels));
        let header = &recording.metadata.features;
        let text = |text: &Option<String>| -> ArrayRef {
            let safe = text.as_ref().map(|text| printable_text(text.as_bytes()));
            Arc::new(StringArray::from(vec![safe]))
        };
        let number = |number: Option<u64>| -> ArrayRef {
            Arc::new(Int64Array::from(vec![number.map(amount)]))
        };
        let moment = |time| {
            let moment = time_of_day(recording, time).map(|moment| moment.as_microsecond());
            columns::timestamps(vec![moment].into())
        };
        let (first, last) = self.times.unzip();
        let cpus = header.cpu_count.as_ref().and_then(|count| count.online.try_into().ok());
        let (keys, values) = (labels.keys(), StringArray::from_iter_values(labels.values()));
        let labels =
            columns::maps([labels.len()], StringArray::from_iter_values(keys), Arc::new(values));
        let warnings = health.findings().into_iter().filter(|finding| finding.is_notable);
        columns::rows(vec![
            ("recording_id", columns::repeated(recording_id, 1)),
            ("host", text(&header.hostname)),
            ("command", texts_column(header.command_line.iter().flatten().cloned())),
            ("labels", labels),
            ("events", events::list(&Vec::from_iter(self.events.values()))),
            ("start_time", moment(first)),
            ("end_time", moment(last)),
            ("start_ns", number(first)),
            ("end_ns", number(last)),
            ("samples", number(Some(self.samples))),
            ("lost", number(Some(health.lost))),
            ("throttles", number(Some(health.throttles))),
            ("complete", Arc::new(BooleanArray::from(vec![is_complete]))),
            ("warnings", texts_column(warnings.map(|finding| finding.to_string()))),
            ("os_release", text(&header.os_release)),
            ("arch", text(&header.arch)),
            ("cpu_model", text(&header.cpu_description)),
            ("cpus", Arc::new(Int32Array::from(vec![cpus]))),
            ("intervals", number(self.is_of_interval.then_some(1))),
            ("replaces", texts_column(recording.stored.iter().flat_map(|it| it.replaces.clone()))),
        ])
    }
}

/// One row, which is a list of them.
pub(crate) fn texts_column(texts: impl Iterator<Item = String>) -> ArrayRef {
    let texts = Vec::from_iter(texts.map(|text| printable_text(text.as_bytes())));
    columns::lists([texts.len()], Arc::new(StringArray::from(texts)))
}
