//! One field of a tracepoint, as something to tell samples apart by.

use std::io::Write;

use tracepoint_format::{Field, FieldValue};

use crate::{Event, Sample};

/// A field, in the events that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceField {
    /// Only in the events whose names have this text, or in the one at a position such as `%1`.
    pub event: Option<String>,
    /// Its name.
    pub name: String,
    /// Shows a number as it was recorded, and not as the tracepoint's text has it.
    pub is_raw: bool,
}

impl TraceField {
    /// Every field of an event's own.
    pub fn all_of(event: &Event) -> impl Iterator<Item = Self> {
        event.recorded_fields().map(|field| Self {
            event: Some(format!("%{}", event.index + 1)),
            name: field.name().to_owned(),
            is_raw: false,
        })
    }

    /// Whether `event` is among those that it is looked for in.
    pub fn is_for(&self, event: &Event) -> bool {
        self.event.as_deref().is_none_or(|text| match text.strip_prefix('%') {
            Some(position) => position.parse() == Ok(event.index + 1),
            None => event.name.contains(text),
        })
    }

    /// What it stands for in `event`, if anything.
    pub fn in_event<'e>(&self, event: &'e Event) -> Option<&'e Field> {
        let common = || event.format.as_ref()?.field(&self.name);
        event.field_named(&self.name).or_else(common).filter(|_| self.is_for(event))
    }

    /// Appends its value, and says whether the sample has one.
    pub(super) fn write(&self, sample: &Sample<'_>, out: &mut Vec<u8>) -> bool {
        let Some((field, raw)) = self.in_event(sample.event).zip(sample.fields.raw) else {
            return false;
        };
        let is_pointer = field.type_name().contains('*');
        let written = match field.value(raw) {
            Some(FieldValue::Text(text)) => out.write_all(text),
            _ if !self.is_raw && write_as_printed(field, sample, out) => Ok(()),
            Some(FieldValue::Unsigned(address)) if is_pointer => write!(out, "{address:#x}"),
            Some(FieldValue::Unsigned(number)) => write!(out, "{number}"),
            Some(FieldValue::Signed(number)) => write!(out, "{number}"),
            _ => write!(out, "{:02x?}", field.bytes(raw).unwrap_or_default()),
        };
        written.is_ok()
    }
}

/// Appends the word that follows `NAME=` in the tracepoint's text, if there is one. That has names
/// for flags and states.
fn write_as_printed(field: &Field, sample: &Sample<'_>, out: &mut Vec<u8>) -> bool {
    let mut text = Vec::new();
    sample.write_trace(&mut text);
    let mut words = text.split(|&byte| byte == b' ');
    let value =
        words.find_map(|word| word.strip_prefix(field.name().as_bytes())?.strip_prefix(b"="));
    value.map(|value| out.extend(value.strip_suffix(b",").unwrap_or(value))).is_some()
}
