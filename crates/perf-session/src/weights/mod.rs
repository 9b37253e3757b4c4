//! Weighs samples by a field of their tracepoint: see [`Options::weight_field`](crate::Options).
//!
//! The sequencer puts the weight in the period's place, so every view gets the same one.

mod weigher;

use perfdata_format::{AttrFlags, Container, Metadata, SampleType};
use tracepoint_format::Field;

pub(crate) use self::weigher::Weigher;
use crate::{Event, Recording};

/// Why samples cannot be weighed by a field.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WeightError {
    /// No event has fields that are amounts.
    #[error(
        "`{field}` cannot be a weight, as {} no numeric fields; record a tracepoint, or a probe \
         with a value, such as -e 'uprobe:./app:parse len'",
        have(events)
    )]
    #[non_exhaustive]
    NoFields {
        /// The name that was given.
        field: String,
        /// The events.
        events: Vec<String>,
    },
    /// No event has a field of that name.
    #[error("there is no field `{field}` to weigh by. {}", listed(numeric))]
    #[non_exhaustive]
    NoSuchField {
        /// The name that was given.
        field: String,
        /// By event, the fields that could be used.
        numeric: Vec<(String, Vec<String>)>,
    },
    /// The field is text, an array or a pointer.
    #[error("the field `{field}` is a `{type_name}`, which is no amount. {}", listed(numeric))]
    #[non_exhaustive]
    NotANumber {
        /// Its name.
        field: String,
        /// Its type in C.
        type_name: String,
        /// By event, the fields that could be used.
        numeric: Vec<(String, Vec<String>)>,
    },
    /// Wall time was asked for too.
    #[error("wall time is in nanoseconds, so its samples cannot be weighed by a field")]
    WallTime,
}

fn have(events: &[String]) -> String {
    format!("{} {}", events.join(", "), if events.len() == 1 { "has" } else { "have" })
}

fn listed(numeric: &[(String, Vec<String>)]) -> String {
    let of_event = |(event, fields): &(String, Vec<String>)| {
        format!("The numeric fields of {event} are: {}", fields.join(", "))
    };
    if numeric.is_empty() {
        return "There are no numeric fields".into();
    }
    numeric.iter().map(of_event).collect::<Vec<_>>().join(". ")
}

/// Says whether a recording with these events could be weighed by `field`, before it is made.
pub fn check_weight_field(metadata: &Metadata, field: &str) -> Result<(), WeightError> {
    let mut recording = Recording::new(metadata.clone(), Container::File(0..0));
    let all = vec![true; recording.events.len()];
    recording.weigh_by(field, &all).map(drop)
}

impl Event {
    /// The field whose values are its samples' periods, if a session was asked for that.
    pub fn weight_field(&self) -> Option<&str> {
        self.weight_field.as_ref().map(Field::name).or(self.stored_weight_field.as_deref())
    }

    /// Whether a sample is taken at each hit of a tracepoint. The kernel does that, whatever the
    /// period, if samples state theirs.
    #[doc(hidden)]
    pub fn takes_every_hit(&self) -> bool {
        !self.attr.flags.contains(AttrFlags::FREQ)
            && (self.attr.sample_period <= 1 || self.attr.sample_type.contains(SampleType::PERIOD))
    }

    /// Its own fields, if its samples hold them.
    pub(crate) fn recorded_fields(&self) -> impl Iterator<Item = &Field> {
        let format = self.format.iter().filter(|_| self.attr.sample_type.contains(SampleType::RAW));
        let is_own = |field: &&Field| !field.name().starts_with("common_");
        format.flat_map(|format| format.fields()).filter(is_own)
    }

    /// Letter case counts only where that leaves a match.
    pub(crate) fn field_named(&self, name: &str) -> Option<&Field> {
        let exact = self.recorded_fields().find(|field| field.name() == name);
        exact.or_else(|| self.recorded_fields().find(|it| it.name().eq_ignore_ascii_case(name)))
    }
}

impl Recording {
    pub(crate) fn is_weighed_by_field(&self) -> bool {
        self.events.iter().any(|event| event.weight_field.is_some())
    }

    /// Gives the field to the chosen events that have it, and returns the names of the others.
    pub(crate) fn weigh_by(
        &mut self,
        name: &str,
        is_chosen: &[bool],
    ) -> Result<Vec<String>, WeightError> {
        let name = name.trim();
        let is_candidate = |event: &Event| is_chosen[event.index] && !event.is_dummy();
        let mut lacking = Vec::new();
        for event in self.events.iter_mut().filter(|event| is_candidate(event)) {
            event.weight_field = event.field_named(name).filter(|field| is_amount(field)).cloned();
            if event.weight_field.is_none() {
                lacking.push(event.name.clone());
            }
        }
        if self.is_weighed_by_field() {
            return Ok(lacking);
        }

        let candidates = || self.events.iter().filter(|event| is_candidate(event));
        let numeric = Vec::from_iter(candidates().filter_map(numeric_fields));
        let field = name.to_owned();
        Err(match candidates().find_map(|event| event.field_named(name)) {
            Some(other) => {
                WeightError::NotANumber { field, type_name: other.type_name().to_owned(), numeric }
            }
            None if numeric.is_empty() => WeightError::NoFields { field, events: lacking },
            None => WeightError::NoSuchField { field, numeric },
        })
    }
}

/// The event's name and those of its amounts, if it has any. The kernel's own, such as
/// `__probe_ip`, are not worth suggesting.
fn numeric_fields(event: &Event) -> Option<(String, Vec<String>)> {
    let names = event.recorded_fields().filter(|field| is_amount(field)).map(Field::name);
    let names = Vec::from_iter(names.filter(|name| !name.starts_with("__")).map(str::to_owned));
    (!names.is_empty()).then(|| (event.name.clone(), names))
}

fn is_amount(field: &Field) -> bool {
    field.is_integer() && !field.type_name().contains('*')
}
