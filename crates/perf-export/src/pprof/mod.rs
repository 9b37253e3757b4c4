//! pprof's format, which fleet stores such as Pyroscope and Parca also take.

pub(crate) mod messages;

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use perf_session::{Dso, Place, PlaceId, Profile, Thread, printable_text};
use prost::Message;

use self::messages::{Function, Label, Line, Location, Mapping, Sample, ValueType};
use crate::weight_field;

/// One mapping stands for a file in all processes, so each gets a made-up range of this size.
const FILE_RANGE: u64 = 1 << 40;

pub(crate) fn write(profile: &Profile, event: usize, out: &mut impl Write) -> io::Result<()> {
    let mut builder = Builder::new(profile);
    builder.describe(event);
    let labels: Vec<_> = profile.threads.iter().map(|thread| builder.labels(thread)).collect();
    // Messages that follow each other read as one, so samples need not wait in memory.
    let (mut part, mut bytes) = (messages::Profile::default(), Vec::new());
    for entry in profile.entries.iter().filter(|entry| entry.event == event) {
        let is_own = |&place: &PlaceId| !profile[profile[place].function].is_inlined;
        let frames = profile.stack(entry).split_inclusive(is_own);
        part.sample = vec![Sample {
            location_id: frames.map(|places| builder.location(places)).collect(),
            value: [entry.weight.samples, entry.weight.period].map(signed).into(),
            label: labels[entry.thread.index()].into(),
        }];
        bytes.clear();
        part.encode(&mut bytes)?;
        out.write_all(&bytes)?;
    }
    out.write_all(&builder.message.encode_to_vec())
}

struct Builder<'p> {
    profile: &'p Profile,
    message: messages::Profile,
    strings: HashMap<Vec<u8>, i64>,
    /// By [`Dso::id`].
    mappings: HashMap<u32, u64>,
    /// By name, file and first line.
    functions: HashMap<(i64, i64, i64), u64>,
    locations: HashMap<&'p [PlaceId], u64>,
}

impl<'p> Builder<'p> {
    fn new(profile: &'p Profile) -> Self {
        let (message, strings, mappings, functions, locations) = Default::default();
        let mut builder = Self { profile, message, strings, mappings, functions, locations };
        builder.string(b"");
        // pprof takes the first mapping for the program's.
        let is_program = |dso: &&Dso| {
            dso.path().starts_with(b"/")
                && dso.is_file()
                && !dso.short_name().windows(3).any(|part| part == b".so" || part == b".ko")
        };
        let mut weights = HashMap::<u32, (u64, &Dso)>::default();
        for entry in &profile.entries {
            let mut files = profile.functions_of(entry).filter_map(|id| profile[id].dso.as_deref());
            if let Some(dso) = files.find(is_program) {
                weights.entry(dso.id()).or_insert((0, dso)).0 += entry.weight.samples;
            }
        }
        if let Some((_, dso)) =
            weights.into_values().max_by_key(|&(weight, dso)| (weight, dso.path()))
        {
            builder.mapping(dso);
        }
        builder
    }

    fn describe(&mut self, event: usize) {
        let Profile { recording, totals, span, .. } = self.profile;
        let event = &recording.events[event];
        let amount = if weight_field::is_bytes(event) { "bytes" } else { "count" };
        let unit = if event.counts_time() { "nanoseconds" } else { amount };
        let name = match event.weight_field() {
            Some(field) => format!("{}.{field}", event.name),
            None => event.name.clone(),
        };
        let name = match &*name {
            "wall-time" => "wall",
            _ if event.counts_time() && event.wait().is_none() => "cpu",
            name => name,
        };
        let [samples, weight] = [("samples", "count"), (name, unit)].map(|(name, unit)| {
            ValueType { name: self.string(name.as_bytes()), unit: self.string(unit.as_bytes()) }
        });
        let total = totals[event.index];
        self.message.sample_type = vec![samples, weight];
        self.message.period_type = Some(weight);
        self.message.period = signed(total.period / total.samples.max(1));
        for note in self.profile.notes() {
            let comment = self.string(format!("Warning: {note}").as_bytes());
            self.message.comment.push(comment);
        }
        if let &Some((first, last)) = span {
            let start = recording.time_of_day(first).or(recording.modified);
            let start = start.and_then(|start| start.duration_since(UNIX_EPOCH).ok());
            self.message.time_nanos = start.map_or(0, |start| start.as_nanos() as i64);
            self.message.duration_nanos = signed(last - first);
        }
    }

    /// The numbers are text too, as pprof takes a numeric label for an amount.
    fn labels(&mut self, thread: &Thread) -> [Label; 3] {
        let (pid, tid) = (thread.pid.to_string(), thread.tid.to_string());
        [("thread_name", &*thread.comm), ("pid", pid.as_bytes()), ("tid", tid.as_bytes())]
            .map(|(key, text)| Label { key: self.string(key.as_bytes()), text: self.string(text) })
    }

    /// `places` are those of one instruction.
    fn location(&mut self, places: &'p [PlaceId]) -> u64 {
        if let Some(&id) = self.locations.get(places) {
            return id;
        }
        let profile = self.profile;
        let line = places.iter().map(|&place| self.line(&profile[place])).collect();
        let place = &profile[places[0]];
        // A data set keeps no address that has a name.
        let is_made_up = |place: &PlaceId| {
            profile.recording.stored.is_some() && profile[profile[*place].function].name.is_some()
        };
        let offset = place.offset.filter(|_| !places.last().is_some_and(is_made_up));
        let (mut mapping_id, mut address) = (0, offset.unwrap_or(0));
        if let Some(dso) = &profile[place.function].dso {
            mapping_id = self.mapping(dso);
            let mapping = &mut self.message.mapping[mapping_id as usize - 1];
            if dso.is_file() {
                address = mapping.memory_start.saturating_add(address);
            } else {
                mapping.memory_start = mapping.memory_start.min(address);
            }
            mapping.memory_limit = mapping.memory_limit.max(address.saturating_add(1));
            mapping.has_filenames |= place.line.is_some();
            mapping.has_line_numbers |= place.line.is_some();
            mapping.has_inline_frames |= places.len() > 1;
        }
        let id = self.message.location.len() as u64 + 1;
        self.message.location.push(Location { id, mapping_id, address, line });
        self.locations.insert(places, id);
        id
    }

    fn line(&mut self, place: &Place) -> Line {
        let name = self.string(&self.profile[place.function].label());
        let line = place.line.as_ref();
        let filename = line.map_or(0, |line| self.string(line.file.as_os_str().as_bytes()));
        let start_line = line.and_then(|line| line.function_start).map_or(0, i64::from);
        let list = &mut self.message.function;
        let function_id =
            *self.functions.entry((name, filename, start_line)).or_insert_with(|| {
                list.push(Function { id: list.len() as u64 + 1, name, filename, start_line });
                list.len() as u64
            });
        Line { function_id, line: line.map_or(0, |line| line.number.into()) }
    }

    fn mapping(&mut self, dso: &Dso) -> u64 {
        if let Some(&id) = self.mappings.get(&dso.id()) {
            return id;
        }
        let id = self.message.mapping.len() as u64 + 1;
        let build_id = dso.build_id().map(|id| id.to_string()).unwrap_or_default();
        let mapping = Mapping {
            id,
            memory_start: if dso.is_file() { id.wrapping_mul(FILE_RANGE) } else { u64::MAX },
            filename: self.string(dso.path()),
            build_id: self.string(build_id.as_bytes()),
            has_functions: true,
            ..Mapping::default()
        };
        self.message.mapping.push(mapping);
        self.mappings.insert(dso.id(), id);
        id
    }

    fn string(&mut self, text: &[u8]) -> i64 {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let position = self.message.string_table.len() as i64;
            self.message.string_table.push(printable_text(text));
            self.strings.insert(text.to_vec(), position);
            position
        })
    }
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
