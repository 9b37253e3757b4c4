//! A row for each sample.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::builder::{
    ArrayBuilder, Int32Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use perf_export::CgroupLabels;
use perf_session::{BatchSample, Recording, Wait};
use perfdata_format::SampleType;

use super::fields::FieldColumns;
use super::{amount, text, time_of_day};
use crate::columns;
use crate::event_summary::unit_of;

/// A sample is parsed again only if its event has one of these.
const RARE_FIELDS: SampleType = (SampleType::ADDR.union(SampleType::CGROUP))
    .union(SampleType::WEIGHT)
    .union(SampleType::WEIGHT_STRUCT);

#[derive(Default)]
pub(crate) struct SampleRows {
    event: StringBuilder,
    time_ns: Int64Builder,
    timestamp: TimestampMicrosecondBuilder,
    period: Int64Builder,
    unit: StringBuilder,
    pid: Int32Builder,
    tid: Int32Builder,
    cpu: Int32Builder,
    comm: StringBuilder,
    stack_id: Int64Builder,
    address: Int64Builder,
    weight: Int64Builder,
    cgroup: StringBuilder,
    executable: StringBuilder,
    systemd_unit: StringBuilder,
    container: StringBuilder,
    pod: StringBuilder,
    /// The latest sample's cgroup, and what its path says.
    last_cgroup: (Option<String>, CgroupLabels),
    fields: FieldColumns,
}

impl SampleRows {
    pub(crate) fn len(&self) -> usize {
        self.period.len()
    }

    pub(crate) fn add(&mut self, sample: &BatchSample<'_>, stack_id: i64, recording: &Recording) {
        let time = time_of(sample);
        self.event.append_value(text(sample.event.name.as_bytes()));
        self.time_ns.append_option(time.map(amount));
        self.timestamp
            .append_option(time_of_day(recording, time).map(|time| time.as_microsecond()));
        self.period.append_value(amount(sample.period));
        self.unit.append_value(unit_of(sample.event));
        self.pid.append_option((sample.pid >= 0).then_some(sample.pid));
        self.tid.append_option((sample.tid >= 0).then_some(sample.tid));
        self.cpu.append_option(sample.cpu.and_then(|cpu| cpu.try_into().ok()));
        self.comm.append_value(text(sample.comm));
        self.stack_id.append_value(stack_id);
        self.fields.add(sample);

        let has_rare_fields = sample.event.attr.sample_type.intersects(RARE_FIELDS);
        let recorded = has_rare_fields.then(|| sample.recorded());
        let recorded = recorded.as_ref();
        self.address.append_option(recorded.and_then(|fields| fields.addr).map(u64::cast_signed));
        let weight = recorded.and_then(|fields| fields.weight);
        self.weight.append_option(weight.map(|weight| amount(weight.value)));
        self.executable.append_option(sample.executable().map(text));
        self.add_cgroup(recorded.and_then(|_| sample.cgroup()).map(text).as_deref());
    }

    fn add_cgroup(&mut self, path: Option<&str>) {
        if self.last_cgroup.0.as_deref() != path {
            let labels = path.map(CgroupLabels::of).unwrap_or_default();
            self.last_cgroup = (path.map(str::to_owned), labels);
        }
        let CgroupLabels { unit, container, pod } = &self.last_cgroup.1;
        self.cgroup.append_option(path);
        self.systemd_unit.append_option(unit.as_deref());
        self.container.append_option(container.as_deref());
        self.pod.append_option(pod.as_deref());
    }

    /// Leaves it empty.
    pub(crate) fn take(&mut self, recording_id: &str) -> RecordBatch {
        let mut all: columns::Columns = vec![
            ("recording_id", columns::repeated(recording_id, self.len())),
            ("event", Arc::new(self.event.finish())),
            ("time_ns", Arc::new(self.time_ns.finish())),
            ("timestamp", columns::timestamps(self.timestamp.finish())),
            ("period", Arc::new(self.period.finish())),
            ("unit", Arc::new(self.unit.finish())),
            ("pid", Arc::new(self.pid.finish())),
            ("tid", Arc::new(self.tid.finish())),
            ("cpu", Arc::new(self.cpu.finish())),
            ("comm", Arc::new(self.comm.finish())),
            ("stack_id", Arc::new(self.stack_id.finish())),
            ("address", Arc::new(self.address.finish())),
            ("weight", Arc::new(self.weight.finish())),
            ("cgroup", Arc::new(self.cgroup.finish())),
            ("executable", Arc::new(self.executable.finish())),
            ("systemd_unit", Arc::new(self.systemd_unit.finish())),
            ("container", Arc::new(self.container.finish())),
            ("pod", Arc::new(self.pod.finish())),
        ];
        all.extend(self.fields.take());
        columns::rows(all)
    }
}

/// A sum of many short waits has none.
pub(crate) fn time_of(sample: &BatchSample<'_>) -> Option<u64> {
    sample.time.filter(|&time| time < Wait::TIME_OF_SUMS)
}
