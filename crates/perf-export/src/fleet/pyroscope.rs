//! pprof for Pyroscope, which makes a series of each set of labels. So the samples of all threads
//! are added up, unlike in `export --format pprof`.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{Stack, StackFrame, printable_text};
use prost::Message;

use super::table::Table;
use super::{FleetProfile, Place, Row, cut_mark, function_name, instructions, signed, value_type};
use crate::pprof::messages::{self, Function, Label, Line, Location, Mapping, Sample, ValueType};

/// Its default for `max_profile_stacktrace_samples`.
const MOST_SAMPLES: usize = 16_000;

/// `APPLICATION{KEY=VALUE,…}`.
pub(super) fn name(profile: &FleetProfile) -> String {
    let application = profile.service().filter(|name| !name.is_empty()).unwrap_or("perf-cli");
    let labels = shared_labels(profile).into_iter().filter(|(_, text)| fits_in_name(text));
    let labels = Vec::from_iter(labels.map(|(key, text)| format!("{key}={text}")));
    format!("{}{{{}}}", with_only(application, "-."), labels.join(","))
}

/// `None` if there would be too many samples.
pub(super) fn encode(profile: &FleetProfile, rows: &[Row<'_>]) -> Option<Vec<u8>> {
    let mut builder = Builder::default();
    builder.string("");
    // The first value counts the samples that were taken on a CPU, and each event has another.
    let events = Vec::from_iter(profile.recording.events.iter().filter(|event| !event.is_dummy()));
    let types = [("samples", "count")].into_iter().chain(events.iter().map(|it| value_type(it)));
    let sample_type =
        Vec::from_iter(types.map(|(name, unit)| ValueType {
            name: builder.string(name),
            unit: builder.string(unit),
        }));

    let (mut samples, mut positions) = (Vec::<Sample>::new(), HashMap::default());
    for (key, contents) in rows {
        let column = events.iter().position(|event| event.index == key.event)?;
        let position = *positions.entry((key.place, key.stack)).or_insert(samples.len());
        if position == samples.len() {
            samples.push(Sample {
                location_id: builder.stack(&contents.stack),
                value: vec![0; sample_type.len()],
                label: builder.labels(profile, &profile.places.values[key.place]),
            });
        }
        let values = &mut samples[position].value;
        values[0] += if events[column].wait().is_none() { signed(contents.samples) } else { 0 };
        values[1 + column] = values[1 + column].saturating_add(signed(contents.period));
    }
    if samples.len() > MOST_SAMPLES {
        return None;
    }

    let total =
        |column: usize| samples.iter().map(|it| it.value[column]).fold(0, i64::saturating_add);
    let comment = profile.warnings.iter().map(|it| builder.string(&format!("Warning: {it}")));
    let message = messages::Profile {
        comment: comment.collect(),
        period_type: sample_type.get(1).copied(),
        period: total(1) / total(0).max(1),
        time_nanos: profile.span.map_or(0, |(first, _)| signed(first)),
        duration_nanos: profile.span.map_or(0, |(first, last)| signed(last - first)),
        sample_type,
        sample: samples,
        ..builder.finish()
    };
    Some(message.encode_to_vec())
}

/// The labels of every sample, with keys that Pyroscope takes.
fn shared_labels(profile: &FleetProfile) -> BTreeMap<String, &str> {
    let labels = profile.labels.iter().map(|(key, text)| (with_only(key, ""), text.as_str()));
    profile.host().map(|host| ("host".to_owned(), host)).into_iter().chain(labels).collect()
}

/// Prometheus's rules hold for keys: none begins with a digit, and `__` marks the server's own.
pub(super) fn unfit_key(labels: &BTreeMap<String, String>) -> Option<&str> {
    let mut sent = BTreeSet::new();
    labels.keys().map(String::as_str).find(|key| {
        let key = with_only(key, "");
        key.starts_with("__")
            || key.starts_with(|it: char| it.is_ascii_digit())
            || !sent.insert(key)
    })
}

/// The syntax of a name has no escapes, so other values go with each sample.
fn fits_in_name(text: &str) -> bool {
    !text.is_empty() && with_only(text, "-./:@+") == text
}

/// Puts `_` for all but ASCII letters, digits and `others`.
fn with_only(text: &str, others: &str) -> String {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || others.contains(letter);
    text.chars().map(|letter| if is_allowed(letter) { letter } else { '_' }).collect()
}

/// An ID is one more than a position.
#[derive(Default)]
struct Builder {
    strings: Table<String>,
    /// Each a file's name and its build ID.
    mappings: Table<(i64, i64)>,
    /// Each a name, a file and a first line.
    functions: Table<(i64, i64, i64)>,
    /// Each a mapping, and the function and line of each frame.
    locations: Table<(u64, Vec<(u64, i64)>)>,
    /// By the number of an instruction's innermost frame, and how many frames it has.
    known_locations: HashMap<(usize, usize), u64>,
}

impl Builder {
    fn labels(&mut self, profile: &FleetProfile, place: &Place) -> Vec<Label> {
        let cgroup = place.cgroup_labels();
        let own = [
            ("executable", &place.executable),
            ("cgroup", &place.cgroup),
            ("unit", &cgroup.unit),
            ("container", &cgroup.container),
            ("pod", &cgroup.pod),
        ];
        let shared = shared_labels(profile);
        let own = own.into_iter().filter(|(key, _)| !shared.contains_key(*key));
        let own = own.filter_map(|(key, text)| Some((key, text.as_deref()?)));
        let unfit = shared.iter().filter(|(_, text)| !text.is_empty() && !fits_in_name(text));
        let all = own.chain(unfit.map(|(key, &text)| (key.as_str(), text)));
        all.map(|(key, text)| Label { key: self.string(key), text: self.string(text) }).collect()
    }

    fn stack(&mut self, stack: &Stack) -> Vec<u64> {
        let mut locations = Vec::from_iter(instructions(stack).map(|frames| self.location(frames)));
        if let Some(mark) = cut_mark(stack) {
            let name = self.string(&mark);
            let function = self.functions.position((name, 0, 0)) as u64 + 1;
            let mapping = self.mappings.position((0, 0)) as u64 + 1;
            locations.push(self.locations.position((mapping, vec![(function, 0)])) as u64 + 1);
        }
        locations
    }

    fn location(&mut self, frames: &[Arc<StackFrame>]) -> u64 {
        let key = (frames[0].number, frames.len());
        if let Some(&id) = self.known_locations.get(&key) {
            return id;
        }
        let file = frames[0].dso.as_deref().map_or((0, 0), |dso| {
            let build_id = dso.build_id().map(|id| id.to_string()).unwrap_or_default();
            (self.string(&printable_text(dso.path())), self.string(&build_id))
        });
        let mapping = self.mappings.position(file) as u64 + 1;
        let lines = frames.iter().map(|frame| self.line(frame)).collect();
        let id = self.locations.position((mapping, lines)) as u64 + 1;
        self.known_locations.insert(key, id);
        id
    }

    fn line(&mut self, frame: &StackFrame) -> (u64, i64) {
        let line = frame.line.as_ref();
        let file = line.map(|line| printable_text(line.file.as_os_str().as_bytes()));
        let function = (
            self.string(&function_name(frame)),
            self.string(&file.unwrap_or_default()),
            line.and_then(|line| line.function_start).map_or(0, i64::from),
        );
        (self.functions.position(function) as u64 + 1, line.map_or(0, |line| line.number.into()))
    }

    fn string(&mut self, text: &str) -> i64 {
        self.strings.position(text.to_owned()) as i64
    }

    /// A profile with only its tables.
    fn finish(self) -> messages::Profile {
        let mapping = |(id, (filename, build_id))| Mapping {
            id,
            filename,
            build_id,
            has_functions: true,
            ..Mapping::default()
        };
        let function =
            |(id, (name, filename, start_line))| Function { id, name, filename, start_line };
        let location = |(id, (mapping_id, lines)): (u64, (u64, Vec<_>))| {
            let line = lines.into_iter().map(|(function_id, line)| Line { function_id, line });
            Location { id, mapping_id, address: 0, line: line.collect() }
        };
        messages::Profile {
            mapping: (1..).zip(self.mappings.values).map(mapping).collect(),
            function: (1..).zip(self.functions.values).map(function).collect(),
            location: (1..).zip(self.locations.values).map(location).collect(),
            string_table: self.strings.values,
            ..messages::Profile::default()
        }
    }
}
