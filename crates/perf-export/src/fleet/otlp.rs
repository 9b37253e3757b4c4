//! OpenTelemetry's profiles, as of OTLP 1.10.0. The attributes have the names of its semantic conventions.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use foldhash::HashMap;
use opentelemetry_proto::tonic::collector::profiles::v1development::{
    ExportProfilesServiceRequest, ExportProfilesServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::profiles::v1development as messages;
use opentelemetry_proto::tonic::resource::v1::Resource;
use perf_session::{CodeKind, Dso, Stack, StackFrame, printable_text};
use prost::Message;
use sha2::{Digest, Sha256};

use super::table::Table;
use super::{FleetProfile, Place, Row, cut_mark, function_name, instructions, signed, value_type};

const PROFILE_ID_BYTES: usize = 16;

/// `rows` are in order of place and event.
pub(super) fn encode(profile: &FleetProfile, rows: &[Row<'_>]) -> Vec<u8> {
    let mut builder = Builder::new(profile);
    let places = rows.chunk_by(|(one, _), (other, _)| one.place == other.place);
    let resource_profiles = places.map(|rows| builder.resource_profiles(rows)).collect();
    ExportProfilesServiceRequest { resource_profiles, dictionary: Some(builder.dictionary()) }
        .encode_to_vec()
}

/// How many profiles a server has turned down in a request that it accepted, and what it says.
pub fn rejection_in_otlp_response(body: &[u8]) -> Option<(u64, String)> {
    let partial = ExportProfilesServiceResponse::decode(body).ok()?.partial_success?;
    let rejected = partial.rejected_profiles.try_into().unwrap_or(0);
    (rejected > 0 || !partial.error_message.is_empty()).then_some((rejected, partial.error_message))
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
enum Attribute {
    #[default]
    None,
    Text(i32, String),
    Number(i32, i64),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Location {
    mapping: i32,
    address: u64,
    lines: Vec<messages::Line>,
    attribute: Option<i32>,
}

struct Builder<'p> {
    profile: &'p FleetProfile,
    strings: Table<String>,
    attributes: Table<Attribute>,
    mappings: Table<messages::Mapping>,
    functions: Table<messages::Function>,
    locations: Table<Location>,
    stacks: Table<messages::Stack>,
    /// By the number of an instruction's innermost frame, and how many frames it has.
    known_locations: HashMap<(usize, usize), i32>,
}

impl<'p> Builder<'p> {
    fn new(profile: &'p FleetProfile) -> Self {
        Self {
            profile,
            strings: Table::with_empty_first(),
            attributes: Table::with_empty_first(),
            mappings: Table::with_empty_first(),
            functions: Table::with_empty_first(),
            locations: Table::with_empty_first(),
            stacks: Table::with_empty_first(),
            known_locations: HashMap::default(),
        }
    }

    fn resource_profiles(&mut self, rows: &[Row<'_>]) -> messages::ResourceProfiles {
        let resource = resource(self.profile, &self.profile.places.values[rows[0].0.place]);
        let events = rows.chunk_by(|(one, _), (other, _)| one.event == other.event);
        let scope = InstrumentationScope {
            name: "perf-cli".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            ..Default::default()
        };
        let profiles = events.map(|rows| self.profile(&resource, rows)).collect();
        let scope_profiles =
            vec![messages::ScopeProfiles { scope: Some(scope), profiles, ..Default::default() }];
        messages::ResourceProfiles {
            resource: Some(resource),
            scope_profiles,
            ..Default::default()
        }
    }

    fn profile(&mut self, resource: &Resource, rows: &[Row<'_>]) -> messages::Profile {
        let FleetProfile { recording, span, warnings, .. } = self.profile;
        let (name, unit) = value_type(&recording.events[rows[0].0.event]);
        let value_type = messages::ValueType {
            type_strindex: self.string(name),
            unit_strindex: self.string(unit),
        };
        let samples: u64 = rows.iter().map(|(_, contents)| contents.samples).sum();
        let period = rows.iter().map(|(_, contents)| contents.period).fold(0, u64::saturating_add);
        let warning =
            (!warnings.is_empty()).then(|| self.text("perf.warnings", &warnings.join("\n")));
        let mut message = messages::Profile {
            sample_type: Some(value_type),
            samples: rows.iter().map(|&row| self.sample(row)).collect(),
            time_unix_nano: span.map_or(0, |(first, _)| first),
            duration_nano: span.map_or(0, |(first, last)| last - first + 1),
            period_type: Some(value_type),
            period: signed(period / samples.max(1)),
            attribute_indices: Vec::from_iter(warning),
            ..Default::default()
        };
        // A request that is sent again has the same IDs, by which a server can tell.
        let hash = Sha256::new().chain_update(resource.encode_to_vec()).chain_update(name);
        message.profile_id =
            hash.chain_update(message.encode_to_vec()).finalize()[..PROFILE_ID_BYTES].to_vec();
        message
    }

    fn sample(&mut self, (key, contents): Row<'_>) -> messages::Sample {
        let mut attribute_indices = vec![self.text("thread.name", &printable_text(&key.comm))];
        for (name, number) in [("process.pid", key.pid), ("thread.id", key.tid)] {
            if number >= 0 {
                let attribute = Attribute::Number(self.string(name), number.into());
                attribute_indices.push(self.attributes.position(attribute) as i32);
            }
        }
        let (timestamps_unix_nano, mut values): (Vec<_>, Vec<_>) =
            contents.listed.iter().map(|&(time, period)| (time, signed(period))).unzip();
        if values.is_empty() {
            values.push(signed(contents.period));
        }
        let stack_index = self.stack(&contents.stack);
        messages::Sample {
            stack_index,
            attribute_indices,
            link_index: 0,
            values,
            timestamps_unix_nano,
        }
    }

    fn stack(&mut self, stack: &Stack) -> i32 {
        let mut location_indices = Vec::from_iter(instructions(stack).map(|it| self.location(it)));
        if let Some(mark) = cut_mark(stack) {
            let function =
                messages::Function { name_strindex: self.string(&mark), ..Default::default() };
            let function_index = self.functions.position(function) as i32;
            let lines = vec![messages::Line { function_index, ..Default::default() }];
            let location = Location { lines, ..Location::default() };
            location_indices.push(self.locations.position(location) as i32);
        }
        self.stacks.position(messages::Stack { location_indices }) as i32
    }

    fn location(&mut self, frames: &[Arc<StackFrame>]) -> i32 {
        let key = (frames[0].number, frames.len());
        if let Some(&known) = self.known_locations.get(&key) {
            return known;
        }
        let frame = &frames[0];
        let frame_type = match frame.kind {
            CodeKind::Kernel => Some("kernel"),
            CodeKind::User => Some("native"),
            _ => None,
        };
        // Only a frame with no name needs its place in the file, by which it can be named later.
        let is_placed = frame.function.is_none() && frame.dso.as_deref().is_some_and(Dso::is_file);
        let location = Location {
            mapping: frame.dso.as_deref().map_or(0, |dso| self.mapping(dso)),
            address: if is_placed { frame.offset } else { 0 },
            lines: frames.iter().map(|frame| self.line(frame)).collect(),
            attribute: frame_type.map(|name| self.text("profile.frame.type", name)),
        };
        let position = self.locations.position(location) as i32;
        self.known_locations.insert(key, position);
        position
    }

    fn line(&mut self, frame: &StackFrame) -> messages::Line {
        let line = frame.line.as_ref();
        let file = line.map(|line| printable_text(line.file.as_os_str().as_bytes()));
        let function = messages::Function {
            name_strindex: self.string(&function_name(frame)),
            system_name_strindex: 0,
            filename_strindex: self.string(&file.unwrap_or_default()),
            start_line: line.and_then(|line| line.function_start).map_or(0, i64::from),
        };
        messages::Line {
            function_index: self.functions.position(function) as i32,
            line: line.map_or(0, |line| line.number.into()),
            column: 0,
        }
    }

    /// It stands for the whole file in every process, so an address in it is an offset.
    fn mapping(&mut self, dso: &Dso) -> i32 {
        let id =
            dso.build_id().map(|id| self.text("process.executable.build_id.gnu", &id.to_string()));
        let mapping = messages::Mapping {
            memory_limit: i64::MAX as u64,
            filename_strindex: self.string(&printable_text(dso.path())),
            attribute_indices: Vec::from_iter(id),
            ..Default::default()
        };
        self.mappings.position(mapping) as i32
    }

    fn text(&mut self, key: &str, text: &str) -> i32 {
        let attribute = Attribute::Text(self.string(key), text.to_owned());
        self.attributes.position(attribute) as i32
    }

    fn string(&mut self, text: &str) -> i32 {
        self.strings.position(text.to_owned()) as i32
    }

    fn dictionary(self) -> messages::ProfilesDictionary {
        let attribute = |attribute| {
            let (key_strindex, value) = match attribute {
                Attribute::None => return messages::KeyValueAndUnit::default(),
                Attribute::Text(key, text) => (key, Value::StringValue(text)),
                Attribute::Number(key, number) => (key, Value::IntValue(number)),
            };
            let value = Some(AnyValue { value: Some(value) });
            messages::KeyValueAndUnit { key_strindex, value, unit_strindex: 0 }
        };
        let location = |Location { mapping, address, lines, attribute }| messages::Location {
            mapping_index: mapping,
            address,
            lines,
            attribute_indices: Vec::from_iter(attribute),
        };
        messages::ProfilesDictionary {
            mapping_table: self.mappings.values,
            location_table: self.locations.values.into_iter().map(location).collect(),
            function_table: self.functions.values,
            link_table: vec![messages::Link::default()],
            string_table: self.strings.values,
            attribute_table: self.attributes.values.into_iter().map(attribute).collect(),
            stack_table: self.stacks.values,
        }
    }
}

fn resource(profile: &FleetProfile, place: &Place) -> Resource {
    let cgroup = place.cgroup_labels();
    let service_unit = cgroup.unit.as_deref().and_then(|unit| unit.strip_suffix(".service"));
    let known = [
        ("service.name", profile.service().or(service_unit).or(place.program_name())),
        ("host.name", profile.host()),
        ("process.executable.path", place.executable.as_deref()),
        ("process.executable.name", place.program_name()),
        ("process.linux.cgroup", place.cgroup.as_deref()),
        ("systemd.unit", cgroup.unit.as_deref()),
        ("container.id", cgroup.container.as_deref()),
        ("k8s.pod.uid", cgroup.pod.as_deref()),
    ];
    let known = known.into_iter().filter(|(key, _)| !profile.labels.contains_key(*key));
    let known = known.filter_map(|(key, text)| Some((key, text?)));
    let labels = profile.labels.iter().map(|(key, text)| (key.as_str(), text.as_str()));
    let attribute = |(key, text): (&str, &str)| KeyValue {
        key: key.to_owned(),
        value: Some(AnyValue { value: Some(Value::StringValue(text.to_owned())) }),
        ..Default::default()
    };
    Resource { attributes: known.chain(labels).map(attribute).collect(), ..Default::default() }
}
