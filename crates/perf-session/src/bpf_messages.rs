//! What a recording says about the messages of eBPF programs.

use bpf_metadata::Btf;
use bpf_metadata::types::{MOST_PADDING, MessageLayouts, Value};
use perfdata_format::{FeatureId, Features};

use crate::Sample;

/// A header feature of our own, far from perf's numbers. It is BTF, with a section for each event.
const FEATURE: FeatureId = FeatureId(251);

/// Keeps the layouts of each event's messages, by its name.
pub fn store_message_layouts<'a>(
    events: impl IntoIterator<Item = (&'a str, MessageLayouts)>,
    features: &mut Features,
) {
    let has_any = |layouts: &MessageLayouts| *layouts != MessageLayouts::default();
    let described: Vec<_> = events.into_iter().filter(|(_, layouts)| has_any(layouts)).collect();
    if !described.is_empty() {
        let by_name = described.iter().map(|(name, layouts)| (*name, layouts));
        features.other.insert(FEATURE, MessageLayouts::to_btf(by_name));
    }
}

/// Messages from a machine of the other byte order stay bytes.
pub(crate) fn stored_types(features: &Features) -> Option<Btf<'_>> {
    let stored = features.other.get(&FEATURE)?;
    Btf::parse(stored).ok().filter(|_| stored.starts_with(&0xeb9f_u16.to_ne_bytes()))
}

impl Sample<'_> {
    /// If it is an eBPF program's message of a known structure, the name of that and its fields.
    #[doc(hidden)]
    pub fn bpf_message(&self) -> Option<(&str, Value<'_>)> {
        self.event.messages.as_ref()?.read(self.fields.raw?, MOST_PADDING)
    }
}
