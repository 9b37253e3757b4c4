//! Anything that tells the rows of a table apart.

use std::str::FromStr;

use perf_session::{Aspect, Event, ProfileOptions, Recording, TraceField};

use super::detail::Detail;
use super::sort_key::{SortKey, UnknownSortKey};

/// The name that stands for every field of every tracepoint.
const ALL_FIELDS: &str = "trace_fields";

/// A column by which samples are grouped.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Key {
    Basic(SortKey),
    Detail(&'static Detail),
    /// It has a column only in the tables of the events that have it.
    TraceField(TraceField),
}

impl PartialEq<SortKey> for Key {
    fn eq(&self, other: &SortKey) -> bool {
        matches!(self, Self::Basic(key) if key == other)
    }
}

impl FromStr for Key {
    type Err = UnknownSortKey;

    /// Any other name may be a field, as in `switch.prev_state/raw`, until the recording is known.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if let Some(detail) = Detail::named(&text.to_ascii_lowercase()) {
            return Ok(Self::Detail(detail));
        }
        text.parse().map(Self::Basic).or_else(|unknown| {
            let without_raw = text.strip_suffix("/raw");
            let path = without_raw.unwrap_or(text);
            let (event, name) = match path.rsplit_once('.') {
                Some((event, name)) => (Some(event.to_owned()), name),
                None => (None, path),
            };
            let field = TraceField { event, name: name.to_owned(), is_raw: without_raw.is_some() };
            if name.is_empty() { Err(unknown) } else { Ok(Self::TraceField(field)) }
        })
    }
}

impl Key {
    pub(crate) fn all_fields() -> Self {
        Self::TraceField(TraceField { event: None, name: ALL_FIELDS.into(), is_raw: false })
    }

    /// The keys that it stands for in a recording: itself, or for a field that none has, nothing.
    /// `is_raw` passes over the texts of tracepoints.
    pub(crate) fn in_recording(&self, recording: &Recording, is_raw: bool) -> Vec<Self> {
        let events = recording.events.iter();
        let fields: Vec<_> = match self {
            Self::Basic(SortKey::Trace) if is_raw => {
                return Self::all_fields().in_recording(recording, is_raw);
            }
            Self::Basic(_) | Self::Detail(_) => return vec![self.clone()],
            Self::TraceField(field) if [ALL_FIELDS, "*"].contains(&field.name.as_str()) => {
                let chosen = events.filter(|event| field.is_for(event));
                let own = |own| TraceField { is_raw: field.is_raw, ..own };
                chosen.flat_map(TraceField::all_of).map(own).collect()
            }
            Self::TraceField(field) => events
                .filter(|event| field.in_event(event).is_some())
                .take(1)
                .map(|_| field.clone())
                .collect(),
        };
        let key = |field: TraceField| TraceField { is_raw: is_raw || field.is_raw, ..field };
        fields.into_iter().map(key).map(Self::TraceField).collect()
    }

    /// Has a profile tell apart what this key needs.
    pub(crate) fn prepare(&self, recording: &Recording, options: &mut ProfileOptions) {
        match self {
            Self::Basic(key) => key.prepare(options),
            Self::Detail(detail) => detail.prepare(recording, options),
            Self::TraceField(field) => options.aspects.push(Aspect::Field(field.clone())),
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Basic(key) => key.name(),
            Self::Detail(detail) => detail.name,
            Self::TraceField(field) => &field.name,
        }
    }

    pub(crate) fn title(&self, recording: &Recording) -> &str {
        match self {
            Self::Basic(key) => key.title(),
            Self::Detail(detail) => detail.title(recording),
            Self::TraceField(field) => &field.name,
        }
    }

    /// How wide perf makes its column at least, or `None` if a table of these events has none.
    pub(crate) fn least_width(&self, events: &[Event]) -> Option<usize> {
        match self {
            Self::Basic(_) => Some(0),
            Self::Detail(detail) => Some(detail.width),
            Self::TraceField(field) => {
                let field = events.iter().find_map(|event| field.in_event(event))?;
                // A number has room for `0x` and its bytes in hexadecimal.
                Some(if field.is_integer() { 2 + 2 * field.size() } else { field.size() })
            }
        }
    }
}
