//! The `gHotSpotVM*` tables, in which the JVM describes its own structures to debuggers.

use code_image::Image;
use foldhash::HashMap;

use crate::memory::Memory;

const MOST_ENTRIES: u64 = 1 << 14;

/// The addresses in `libjvm.so` of the variables that lead to the tables.
#[derive(Clone)]
pub(super) struct Exports {
    /// Of each table: its first entry, the distance to the next, and where an entry has its parts.
    fields: [u64; 7],
    types: [u64; 4],
}

impl Exports {
    pub(super) fn of(image: &Image) -> Option<Self> {
        fn addresses<const N: usize>(
            image: &Image,
            table: &str,
            parts: [&str; N],
        ) -> Option<[u64; N]> {
            let address =
                |part: &&str| Some(image.exported(&format!("gHotSpotVM{table}{part}"))?.start);
            parts.iter().map(address).collect::<Option<Vec<_>>>()?.try_into().ok()
        }
        let fields = [
            "s",
            "EntryArrayStride",
            "EntryTypeNameOffset",
            "EntryFieldNameOffset",
            "EntryIsStaticOffset",
            "EntryOffsetOffset",
            "EntryAddressOffset",
        ];
        let types = ["s", "EntryArrayStride", "EntryTypeNameOffset", "EntrySizeOffset"];
        Some(Self {
            fields: addresses(image, "Struct", fields)?,
            types: addresses(image, "Type", types)?,
        })
    }
}

/// By names such as `Method::_constMethod`.
#[derive(Default)]
pub(super) struct Tables {
    offsets: HashMap<String, u32>,
    statics: HashMap<String, u64>,
    sizes: HashMap<String, u32>,
}

impl Tables {
    /// Each table ends with an entry that has no name.
    pub(super) fn read(memory: &impl Memory, exports: &Exports, bias: u64) -> Option<Self> {
        let value = |address: u64| memory.word(address.wrapping_add(bias), 0);
        let text = |entry: u64, part: u64| memory.c_text(memory.pointer(entry, part as u32)?);
        let entries = |first: u64, stride: u64| {
            (0..MOST_ENTRIES).map(move |index| first.wrapping_add(index.wrapping_mul(stride)))
        };
        let mut tables = Self::default();

        let [first, stride, owner, field, is_static, offset, address] = exports.fields.map(value);
        for entry in entries(first?, stride?) {
            let Some((owner, field)) = text(entry, owner?).zip(text(entry, field?)) else { break };
            let name = format!("{owner}::{field}");
            if memory.i32(entry, is_static? as u32)? != 0 {
                tables.statics.insert(name, memory.word(entry, address? as u32)?);
            } else {
                tables.offsets.insert(name, memory.word(entry, offset? as u32)? as u32);
            }
        }
        let [first, stride, name, size] = exports.types.map(value);
        for entry in entries(first?, stride?) {
            let Some(name) = text(entry, name?) else { break };
            tables.sizes.insert(name, memory.word(entry, size? as u32)? as u32);
        }
        Some(tables)
    }

    /// Those that a process gives are small enough to add up without overflow.
    pub(super) fn offset(&self, name: &str) -> Option<u32> {
        self.offsets.get(name).copied().filter(|&offset| offset < 1 << 16)
    }

    pub(super) fn address(&self, name: &str) -> Option<u64> {
        self.statics.get(name).copied()
    }

    pub(super) fn size(&self, name: &str) -> Option<u32> {
        self.sizes.get(name).copied().filter(|&size| size < 1 << 16)
    }
}
