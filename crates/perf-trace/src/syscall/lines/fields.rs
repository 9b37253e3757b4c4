//! The text of an event's fields.

use std::fs;

use bpf_metadata::Btf;
use perf_events::CpuList;
use perf_session::{Event, Recording, printable_text};
use perfdata_format::{ByteOrder, EventKind};
use tracepoint_format::{Field, Printer};

use super::OtherEvent;
use crate::syscall::Trace;
use crate::syscall::value::{Named, Value, write_joined};

/// The tracepoint of one system call repeats its number, which its name already tells.
const CALL_NUMBER: &str = "__syscall_nr";

/// How the fields of one event are written.
#[derive(Default)]
pub(super) struct FieldText {
    /// Set if the tracepoint's own `print fmt` is to be used.
    printer: Option<Printer>,
    styles: Vec<(String, Style)>,
}

enum Style {
    /// The names of its values.
    Enumeration(Vec<(String, u32)>),
    CpuMask {
        order: ByteOrder,
        is_list: bool,
    },
}

impl FieldText {
    /// One for each event. The running kernel's types name values only if the trace is live.
    pub(super) fn of_events(trace: &Trace, recording: &Recording, is_live: bool) -> Vec<Self> {
        let tracing_data = |event: &Event| {
            recording.tracing_data.as_ref().filter(|_| event.attr.kind == EventKind::TRACEPOINT)
        };
        let fields = |event: &Event| {
            let format = tracing_data(event).and_then(|data| data.format(event.attr.config));
            format.map_or(&[][..], |format| format.fields())
        };
        let mut all_fields = recording.events.iter().flat_map(fields);
        let needs_types = is_live && all_fields.any(|field| enumeration_of(field).is_some());
        let types = needs_types.then(|| fs::read("/sys/kernel/btf/vmlinux").ok()).flatten();
        let types = types.as_deref().and_then(|bytes| Btf::parse(bytes).ok());

        let style = |field: &Field| {
            let style = if field.type_name().contains("cpumask_t") {
                Style::CpuMask { order: recording.metadata.byte_order, is_list: trace.list_masks }
            } else {
                Style::Enumeration(enumerators(types.as_ref()?, enumeration_of(field)?)?)
            };
            Some((field.name().to_owned(), style))
        };
        let text = |event: &Event| Self {
            printer: (tracing_data(event).filter(|_| trace.use_print_formats))
                .and_then(|data| data.printer(event.attr.config)),
            styles: fields(event).iter().filter_map(style).collect(),
        };
        recording.events.iter().map(text).collect()
    }

    pub(super) fn write(&self, event: &OtherEvent<'_>, out: &mut String) {
        if let Some((printer, raw)) = self.printer.as_ref().zip(event.raw) {
            let mut text = Vec::new();
            printer.print(raw, &(), &mut text);
            out.push_str(&printable_text(&text));
            return;
        }
        let mut fields = event.fields.clone();
        for (name, value) in &mut fields {
            let style = self.styles.iter().find(|(styled, _)| styled == name);
            if let Some(words) = style.and_then(|(_, style)| style.words_for(value)) {
                *value = Value::Words(words);
            }
        }
        fields.retain(|(name, value)| *name != CALL_NUMBER && !value.is_blank());
        _ = write_joined(out, fields.iter().map(Named), ", ");
    }
}

impl Style {
    fn words_for(&self, value: &Value<'_>) -> Option<String> {
        let name_of = |names: &[(String, u32)], number: u32| {
            names.iter().find(|(_, named)| *named == number).map(|(name, _)| name.clone())
        };
        match (self, value) {
            (Self::Enumeration(names), &Value::Signed(number)) => name_of(names, number as u32),
            (Self::Enumeration(names), &Value::Unsigned(number)) => name_of(names, number as u32),
            (&Self::CpuMask { order, is_list }, Value::Text { bytes, .. }) => {
                Some(mask_text(bytes, order, is_list))
            }
            _ => None,
        }
    }
}

fn enumeration_of(field: &Field) -> Option<&str> {
    field.type_name().trim_start_matches("const ").strip_prefix("enum ")
}

fn enumerators(types: &Btf<'_>, name: &str) -> Option<Vec<(String, u32)>> {
    let found = types.types().find(|found| found.kind().is_enum() && found.name() == name)?;
    Some(found.enumerators().map(|(name, value)| (name.to_owned(), value as u32)).collect())
}

fn mask_text(bytes: &[u8], order: ByteOrder, is_list: bool) -> String {
    let mut lowest_first = bytes.to_vec();
    if order == ByteOrder::Big {
        lowest_first.chunks_mut(size_of::<u64>()).for_each(<[u8]>::reverse);
    }
    if is_list {
        let is_set = |cpu: &u32| lowest_first[*cpu as usize / 8] & (1 << (cpu % 8)) != 0;
        return CpuList::from_iter((0..8 * bytes.len() as u32).filter(is_set)).to_string();
    }
    let digits: String = lowest_first.iter().rev().map(|byte| format!("{byte:02x}")).collect();
    format!("0x{:0>1}", digits.trim_start_matches('0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_of_cpus_is_a_number_or_a_list_in_either_byte_order() {
        let mask = 0b1_1011_1101_u64;
        let (little, big) = (mask.to_le_bytes(), mask.to_be_bytes());
        for (bytes, order) in [(little, ByteOrder::Little), (big, ByteOrder::Big)] {
            assert_eq!(mask_text(&bytes, order, false), "0x1bd");
            assert_eq!(mask_text(&bytes, order, true), "0,2-5,7-8");
        }
    }
}
