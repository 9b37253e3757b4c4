//! A map before it is in the kernel.

use std::ops::Range;

use bpf_metadata::types::{Field, Layout};

use crate::{Map, MapInfo, MapKind};

/// `BPF_F_RDONLY_PROG`.
const READ_ONLY: u32 = 1 << 7;
/// `BPF_F_MMAPABLE`.
pub(crate) const MAPPABLE: u32 = 1 << 10;

/// All that is needed to create a map.
#[derive(Clone)]
pub(crate) struct MapPlan {
    pub(crate) info: MapInfo,
    pub(crate) origin: MapOrigin,
    pub(crate) flags: u32,
    pub(crate) extra: u64,
    pub(crate) numa_node: u32,
    /// The BTF types of keys and values, or zero.
    pub(crate) types: (u32, u32),
    pub(crate) key: Option<Layout>,
    /// The variables of a section are its fields. For a ring buffer, it is that of a message.
    pub(crate) value: Option<Layout>,
    /// For a map of maps, what those are like.
    pub(crate) inner: Option<Box<Self>>,
    /// For a map of maps or programs, the names of those that it starts with, by index.
    pub(crate) first_values: Vec<(u32, String)>,
    /// For a section of global variables, its contents.
    pub(crate) data: Vec<u8>,
    pub(crate) is_pinned: bool,
    /// What the caller has put in its place.
    pub(crate) shared: Option<Map>,
}

/// Where a map is in its file. A section of variables has no symbol.
#[derive(Clone, Copy, Default)]
pub(crate) struct MapOrigin {
    pub(crate) section: usize,
    pub(crate) symbol: Option<usize>,
}

impl MapPlan {
    pub(crate) fn new(info: MapInfo) -> Self {
        Self {
            info,
            origin: MapOrigin::default(),
            flags: 0,
            extra: 0,
            numa_node: 0,
            types: (0, 0),
            key: None,
            value: None,
            inner: None,
            first_values: Vec::new(),
            data: Vec::new(),
            is_pinned: false,
            shared: None,
        }
    }

    /// `data` is not empty, and each variable lies in it.
    pub(crate) fn of_globals(
        section: &str,
        data: Vec<u8>,
        variables: Vec<Field>,
        is_constant: bool,
    ) -> Self {
        let (name, value_size) = (section.to_owned(), data.len() as u32);
        Self {
            flags: if is_constant { READ_ONLY } else { 0 },
            value: Some(Layout::composite(section, data.len(), variables)),
            data,
            ..Self::new(MapInfo {
                name,
                kind: MapKind::ARRAY,
                key_size: 4,
                value_size,
                max_entries: 1,
            })
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.info.name
    }

    pub(crate) fn holds_globals(&self) -> bool {
        !self.data.is_empty()
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.holds_globals() && self.flags & READ_ONLY != 0
    }

    /// Its place in `data`, and its type.
    pub(crate) fn variable(&self, name: &str) -> Option<(Range<usize>, &Layout)> {
        variable_in(self.value.as_ref().filter(|_| self.holds_globals())?, name)
    }

    /// What the kernel is asked for, given the number of the last possible CPU.
    pub(super) fn settle(&mut self, last_cpu: u32) {
        let info = &mut self.info;
        if info.kind == MapKind::PERF_EVENT_ARRAY {
            (info.key_size, info.value_size) = (4, 4);
            info.max_entries = info.max_entries.max(last_cpu + 1);
            self.types = (0, 0);
        } else if info.kind.is_ring() && info.max_entries > 0 {
            let size = info.max_entries.max(perf_events::page_size() as u32);
            info.max_entries = size.checked_next_power_of_two().unwrap_or(size);
        }
    }
}

pub(super) fn variable_in<'a>(
    section: &'a Layout,
    name: &str,
) -> Option<(Range<usize>, &'a Layout)> {
    let variable = section.fields().iter().find(|variable| variable.name == name)?;
    let start = variable.bit_offset / 8;
    Some((start..start + variable.layout.size, &variable.layout))
}
