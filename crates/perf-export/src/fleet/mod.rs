//! The formats of servers that keep the profiles of many machines.
//!
//! Both tell samples apart by where they ran, and have a limit on the size of a request.

mod otlp;
mod pyroscope;
mod table;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use perf_session::{
    Analysis, Batch, BatchOptions, BatchSample, Error, Event, Recording, Session, Stack,
    StackFrame, Summary, Wait, cut_reason, printable_text,
};

pub use self::otlp::rejection_in_otlp_response;
use self::table::Table;
use crate::{CgroupLabels, weight_field};

/// With more samples than this, only their sums are kept.
const MOST_TIMES: usize = 1 << 20;

/// The samples of every event, by where they ran and by their stacks.
#[derive(Debug)]
pub struct FleetProfile {
    recording: Arc<Recording>,
    no_inline: bool,
    /// The user's.
    labels: BTreeMap<String, String>,
    places: Table<Place>,
    rows: Table<RowKey>,
    /// Beside `rows`.
    contents: Vec<Contents>,
    /// The earliest and the latest sample, in nanoseconds since 1970.
    span: Option<(u64, u64)>,
    /// How many samples the rows list, unless one had no time or there were too many.
    listed_samples: Option<usize>,
    warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    executable: Option<String>,
    cgroup: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct RowKey {
    place: usize,
    event: usize,
    pid: i32,
    tid: i32,
    comm: Arc<[u8]>,
    stack: usize,
}

#[derive(Debug)]
struct Contents {
    stack: Arc<Stack>,
    samples: u64,
    period: u64,
    /// The time and the period of each sample.
    listed: Vec<(u64, u64)>,
}

type Row<'p> = (&'p RowKey, &'p Contents);

impl FleetProfile {
    /// Reads all the selected samples.
    pub fn collect(
        session: Session,
        labels: &BTreeMap<String, String>,
        no_inline: bool,
    ) -> Result<(Self, Summary), Error> {
        let recording = Arc::clone(session.recording());
        let stored_labels = recording.stored.iter().flat_map(|stored| stored.labels.clone());
        let mut profile = Self {
            labels: stored_labels.chain(labels.clone()).collect(),
            recording,
            no_inline,
            places: Table::default(),
            rows: Table::default(),
            contents: Vec::new(),
            span: None,
            listed_samples: Some(0),
            warnings: Vec::new(),
        };
        let summary = session.analyze(&mut profile)?;
        let findings = summary.health.findings().into_iter().filter(|finding| finding.is_notable);
        profile.warnings.extend(findings.map(|finding| finding.to_string()));
        Ok((profile, summary))
    }

    /// One `ExportProfilesServiceRequest`, or several if that would have more than `most_bytes`.
    pub fn to_otlp(&self, most_bytes: usize) -> Vec<Vec<u8>> {
        self.encode(|rows| Some(otlp::encode(self, rows)), most_bytes)
    }

    /// Writes one request of any size, or nothing if there is no sample.
    pub fn write_otlp(&self, gzip: bool, mut out: impl Write) -> io::Result<()> {
        let Some(request) = self.to_otlp(usize::MAX).pop() else { return Ok(()) };
        if !gzip {
            return out.write_all(&request);
        }
        let mut encoder = GzEncoder::new(out, Compression::fast());
        encoder.write_all(&request).and_then(|()| encoder.finish()).map(drop)
    }

    /// As [`to_otlp`](Self::to_otlp), but pprof, with the labels that [`pyroscope_name`](Self::pyroscope_name) lacks.
    pub fn to_pyroscope(&self, most_bytes: usize) -> Vec<Vec<u8>> {
        self.encode(|rows| pyroscope::encode(self, rows), most_bytes)
    }

    /// The parameter `name` of Pyroscope's `/ingest`.
    pub fn pyroscope_name(&self) -> String {
        pyroscope::name(self)
    }

    /// A label's key that Pyroscope would refuse, or take for another.
    pub fn unfit_pyroscope_key(labels: &BTreeMap<String, String>) -> Option<&str> {
        pyroscope::unfit_key(labels)
    }

    /// The times of its first and last sample, in nanoseconds since 1970.
    pub fn span(&self) -> Option<(u64, u64)> {
        self.span
    }

    /// Halves the rows until each part fits. `encode` gives `None` if there are too many.
    fn encode(
        &self,
        encode: impl Fn(&[Row<'_>]) -> Option<Vec<u8>>,
        most_bytes: usize,
    ) -> Vec<Vec<u8>> {
        let mut rows = Vec::from_iter(self.rows.values.iter().zip(&self.contents));
        rows.sort_by_key(|(key, _)| (key.place, key.event));
        let (mut waiting, mut messages) = (vec![rows.as_slice()], Vec::new());
        while let Some(rows) = waiting.pop().filter(|rows| !rows.is_empty()) {
            match encode(rows).filter(|message| message.len() <= most_bytes || rows.len() == 1) {
                Some(message) => messages.push(message),
                None => waiting.extend([&rows[rows.len() / 2..], &rows[..rows.len() / 2]]),
            }
        }
        messages
    }

    fn add(&mut self, sample: &BatchSample<'_>) {
        let place = self.places.position(Place {
            executable: sample.executable().map(printable_text),
            cgroup: sample.cgroup().map(printable_text),
        });
        let (event, stack) = (sample.event.index, sample.stack);
        let (pid, tid, comm) = (sample.pid, sample.tid, sample.thread().comm);
        let row = self.rows.position(RowKey { place, event, pid, tid, comm, stack: stack.number });
        if row == self.contents.len() {
            let stack = Arc::clone(stack);
            self.contents.push(Contents { stack, samples: 0, period: 0, listed: Vec::new() });
        }
        let time = self.time_of_day(sample);
        let contents = &mut self.contents[row];
        contents.samples += 1;
        contents.period = contents.period.saturating_add(sample.period);
        if let Some(time) = time {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
        match (time, &mut self.listed_samples) {
            (_, None) => {}
            (Some(time), Some(count @ ..MOST_TIMES)) => {
                *count += 1;
                contents.listed.push((time, sample.period));
            }
            _ => {
                self.listed_samples = None;
                self.contents.iter_mut().for_each(|contents| contents.listed = Vec::new());
            }
        }
    }

    fn time_of_day(&self, sample: &BatchSample<'_>) -> Option<u64> {
        let time = sample.time.filter(|&time| time < Wait::TIME_OF_SUMS)?;
        let since_epoch = self.recording.time_of_day(time)?.duration_since(UNIX_EPOCH).ok()?;
        since_epoch.as_nanos().try_into().ok()
    }

    fn host(&self) -> Option<&str> {
        self.labels
            .get("host")
            .or(self.recording.metadata.features.hostname.as_ref())
            .map(|it| &**it)
    }

    /// What the user has called the service, under any of the usual keys.
    fn service(&self) -> Option<&str> {
        let keys = ["service.name", "service_name", "service"];
        keys.into_iter().find_map(|key| self.labels.get(key)).map(String::as_str)
    }
}

impl Analysis for FleetProfile {
    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_inline = self.no_inline;
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        batch.samples().for_each(|sample| self.add(&sample));
        Ok(())
    }
}

impl Place {
    fn cgroup_labels(&self) -> CgroupLabels {
        self.cgroup.as_deref().map(CgroupLabels::of).unwrap_or_default()
    }

    fn program_name(&self) -> Option<&str> {
        self.executable.as_deref()?.rsplit('/').next()
    }
}

/// The type and the unit of an event's periods.
fn value_type(event: &Event) -> (&str, &'static str) {
    match event.wait() {
        Some(Wait::Blocked) => ("off_cpu", "nanoseconds"),
        Some(Wait::Runnable) => ("runnable", "nanoseconds"),
        None if event.counts_time() => ("cpu", "nanoseconds"),
        None if weight_field::is_bytes(event) => (&event.name, "bytes"),
        None => (&event.name, "count"),
    }
}

/// The frames of each instruction, of which all but the last are inlined.
fn instructions(stack: &Stack) -> impl Iterator<Item = &[Arc<StackFrame>]> {
    stack.frames.split_inclusive(|frame| !frame.is_inlined)
}

fn function_name(frame: &StackFrame) -> String {
    frame.function.as_deref().map_or_else(|| frame.label(), printable_text)
}

/// The name of the outermost frame of a stack that lacks its real ones.
fn cut_mark(stack: &Stack) -> Option<String> {
    cut_reason(stack.end).map(|reason| format!("[cut: {reason}]"))
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
