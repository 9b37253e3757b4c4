//! The one row of a recording.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use perf_session::{Health, Recording, printable_text};

use super::{amount, time_of_day};
use crate::columns;

/// What is known of a recording only from its samples.
#[derive(Default)]
pub(crate) struct RecordingRow {
    samples: u64,
    /// The earliest and the latest.
    times: Option<(u64, u64)>,
}

impl RecordingRow {
    pub(crate) fn add_sample(&mut self, time: Option<u64>) {
        self.samples += 1;
        if let Some(time) = time {
            let (first, last) = self.times.unwrap_or((time, time));
            self.times = Some((first.min(time), last.max(time)));
        }
    }

    pub(crate) fn finish(
        &self,
        (recording_id, recording): (&str, &Recording),
        labels: &BTreeMap<String, String>,
        health: &Health,
    ) -> RecordBatch {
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
            ("command", list(header.command_line.iter().flatten().cloned())),
            ("labels", labels),
            ("start_time", moment(first)),
            ("end_time", moment(last)),
            ("start_ns", number(first)),
            ("end_ns", number(last)),
            ("samples", number(Some(self.samples))),
            ("lost", number(Some(health.lost))),
            ("warnings", list(warnings.map(|finding| finding.to_string()))),
            ("os_release", text(&header.os_release)),
            ("arch", text(&header.arch)),
            ("cpu_model", text(&header.cpu_description)),
            ("cpus", Arc::new(Int32Array::from(vec![cpus]))),
        ])
    }
}

fn list(texts: impl Iterator<Item = String>) -> ArrayRef {
    let texts = Vec::from_iter(texts.map(|text| printable_text(text.as_bytes())));
    columns::lists([texts.len()], Arc::new(StringArray::from(texts)))
}
