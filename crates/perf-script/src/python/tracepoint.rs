//! A tracepoint as scripts see it: its name, its fields and the names of their values.

use perf_session::{Event, FieldValue, Recording, printable_text};
use perfdata_format::EventKind;
use tracepoint_format::{Field, Format};

use super::memo::Memo;
use super::pickle::Pickle;

/// What each handler takes before the tracepoint's own fields.
pub(super) const COMMON_PARAMETERS: [&str; 8] = [
    "event_name",
    "context",
    "common_cpu",
    "common_secs",
    "common_nsecs",
    "common_pid",
    "common_comm",
    "common_callchain",
];
/// The size of a thread's name. Longer strings seldom come again.
const LONGEST_KEPT_TEXT: usize = 16;

pub(super) struct Tracepoint<'r> {
    /// Such as `sched__sched_switch`.
    pub(super) name: String,
    pub(super) format: &'r Format,
    /// Those that not every tracepoint has.
    pub(super) fields: &'r [Field],
    pub(super) common_pid: Option<&'r Field>,
}

impl<'r> Tracepoint<'r> {
    pub(super) fn of(event: &Event, recording: &'r Recording) -> Option<Self> {
        let is_tracepoint = event.attr.kind == EventKind::TRACEPOINT;
        let descriptions = recording.tracing_data.as_ref().filter(|_| is_tracepoint)?;
        let format = descriptions.format(event.attr.config)?;
        let common = format.fields().iter().take_while(|field| field.name().starts_with("common_"));
        Some(Self {
            name: printable_text(format!("{}__{}", format.system(), format.name()).as_bytes()),
            format,
            fields: &format.fields()[common.count()..],
            common_pid: format.field("common_pid"),
        })
    }

    /// Its name as one that `def` takes, which `xhci-hcd__xhci_urb_enqueue` is not.
    pub(super) fn handler_name(&self) -> String {
        identifier(&self.name)
    }

    /// Tells the driver the names of its fields' values, for `flag_str` and `symbol_str`.
    pub(super) fn write_value_names(&self, out: &mut Pickle) {
        for table in self.format.value_names() {
            out.global(super::memo::DRIVER, "define_names");
            out.begin();
            out.str(&self.name);
            out.str(table.field.name());
            match &table.delimiter {
                Some(delimiter) => out.name(delimiter),
                None => out.none(),
            }
            for (value, name) in &table.names {
                out.begin();
                out.int(*value);
                out.name(name);
                out.end_tuple();
            }
            out.end_call();
            out.discard();
        }
    }
}

/// Replaces what Python does not allow in a name.
pub(super) fn identifier(name: &str) -> String {
    let word = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if word.starts_with(|letter: char| letter.is_ascii_digit()) { format!("_{word}") } else { word }
}

/// Pushes a field's value, or `None` if the sample is too short to have it.
pub(super) fn write_field(field: &Field, raw: &[u8], memo: &mut Memo<'_>) {
    match field.value(raw) {
        Some(FieldValue::Signed(value)) => memo.out.int(value),
        Some(FieldValue::Unsigned(value)) => memo.out.int(value),
        Some(FieldValue::Text(text)) => write_text(text, memo),
        Some(_) => memo.out.bytearray(field.bytes(raw).unwrap_or_default()),
        None => memo.out.none(),
    }
}

/// Escapes a string as a name is, except that one with several lines keeps its layout.
fn write_text(text: &[u8], memo: &mut Memo<'_>) {
    let is_layout = |byte: &u8| b"\n\t".contains(byte);
    if text.len() <= LONGEST_KEPT_TEXT && !text.iter().any(is_layout) {
        return memo.name(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_layout) {
        let layout = piece.last().filter(|byte| is_layout(byte));
        escaped += &printable_text(&piece[..piece.len() - usize::from(layout.is_some())]);
        escaped.extend(layout.map(|&byte| char::from(byte)));
    }
    memo.out.str(&escaped);
}
