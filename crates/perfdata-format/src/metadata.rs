//! Everything that a recording says about itself, apart from its records.

use tracepoint_format::TracingData;

use crate::{Attr, ByteOrder, EventKind, Features};

/// A recording's events and header features.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// The byte order of the machine that recorded.
    pub byte_order: ByteOrder,
    /// The recorded events. Records refer to them by their position here.
    pub events: Vec<Event>,
    /// The optional sections of the header.
    pub features: Features,
}

/// One recorded event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its name as it was recorded. Old files store none.
    pub name: Option<String>,
    /// How it was opened.
    pub attr: Attr,
    /// The kernel's IDs for it, one for each CPU or thread that it was opened on.
    pub ids: Vec<u64>,
    /// In a file of counts, the bits of the float that one count stands for, and the unit of that.
    #[doc(hidden)]
    pub scale_bits: Option<u64>,
    #[doc(hidden)]
    pub unit: String,
}

impl Event {
    /// An event with a name.
    pub fn new(name: impl Into<String>, attr: Attr, ids: Vec<u64>) -> Self {
        Self { name: Some(name.into()), ..Self::unnamed(attr, ids) }
    }

    pub(crate) fn unnamed(attr: Attr, ids: Vec<u64>) -> Self {
        Self { name: None, attr, ids, scale_bits: None, unit: String::new() }
    }

    /// Its recorded name, or else one that follows from its attribute and the recording's
    /// descriptions of tracepoints.
    pub fn name_or_description(&self, tracing_data: Option<&TracingData>) -> String {
        let (kind, config) = (self.attr.kind, self.attr.config);
        self.name.clone().or_else(|| self.attr.derived_name()).unwrap_or_else(|| {
            match (kind, tracing_data.and_then(|data| data.format(config))) {
                (EventKind::TRACEPOINT, Some(format)) => {
                    format!("{}:{}", format.system(), format.name())
                }
                (EventKind::TRACEPOINT, None) => "unknown tracepoint".to_owned(),
                _ => format!("unknown attr type: {}", kind.0),
            }
        })
    }
}

impl Metadata {
    /// Whether a PMU of the recorded machine counts for one of several kinds of core. Not every file
    /// lists those, so their usual names count too.
    #[doc(hidden)]
    pub fn is_core_pmu(&self, name: &str) -> bool {
        let mut listed = self.features.hybrid_pmus.iter().flatten();
        listed.any(|core| core.pmu == name)
            || ["cpu_core", "cpu_atom", "cpu_lowpower"].contains(&name)
            || ["armv7_", "armv8_", "armv9_", "apple_"].iter().any(|start| name.starts_with(start))
    }
}
