//! What an object says about its programs and maps.

use std::fmt;

use crate::AttachPoint;
use crate::section::Hook;

/// A program in an [`Object`](crate::Object).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramInfo {
    /// Its function's name.
    pub name: String,
    /// Its section's name, as written.
    pub section: String,
    /// What that name means, or where it has been [sent instead](crate::Object::set_attach_point).
    pub attach_point: AttachPoint,
    /// Its length as compiled, without the functions that it calls.
    pub instructions: usize,
    /// Whether it is loaded with its object. It is, unless its section starts with `?`.
    pub autoload: bool,
    pub(crate) hook: Hook,
    pub(crate) is_sleepable: bool,
}

impl ProgramInfo {
    /// Whether the verifier must be told its place, and it has none yet.
    pub(crate) fn lacks_place_to_load(&self) -> bool {
        self.hook.is_typed() && self.attach_point == AttachPoint::Unplaced
    }
}

/// A map. A section of global variables is an array of one value, named like the section.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MapInfo {
    /// Its variable's name.
    pub name: String,
    /// Its type.
    pub kind: MapKind,
    /// The bytes in a key.
    pub key_size: u32,
    /// The bytes in a value.
    pub value_size: u32,
    /// The most entries that it holds.
    pub max_entries: u32,
}

impl MapInfo {
    /// The size that it leaves to its loader, if any.
    pub(crate) fn unset_size(&self) -> Option<&'static str> {
        match self {
            Self { max_entries: 0, .. } => Some("number of entries"),
            Self { value_size: 0, kind, .. } if !kind.is_ring() => Some("size of a value"),
            _ => None,
        }
    }
}

/// A `BPF_MAP_TYPE_*` number. It displays as bpftool names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapKind(pub u32);

impl MapKind {
    /// A hash table.
    pub const HASH: Self = Self(1);
    /// An array, whose keys are 32-bit indexes.
    pub const ARRAY: Self = Self(2);
    /// An event for each CPU, through which programs emit messages.
    pub const PERF_EVENT_ARRAY: Self = Self(4);
    /// Stacks, by the numbers that `bpf_get_stackid` gives them.
    pub const STACK_TRACE: Self = Self(7);
    /// A buffer for all CPUs, through which programs emit messages.
    pub const RINGBUF: Self = Self(27);
    /// A buffer through which programs are sent messages.
    pub const USER_RINGBUF: Self = Self(31);

    pub(crate) const PROG_ARRAY: Self = Self(3);
    const PERCPU_HASH: Self = Self(5);
    const PERCPU_ARRAY: Self = Self(6);
    const LRU_PERCPU_HASH: Self = Self(10);
    const PERCPU_CGROUP_STORAGE: Self = Self(21);
    /// `BPF_MAP_TYPE_ARENA`. Before raising it, see whether a later kind is per-CPU.
    const LAST_KNOWN: Self = Self(33);

    pub(crate) fn is_ring(self) -> bool {
        matches!(self, Self::RINGBUF | Self::USER_RINGBUF)
    }

    /// Whether programs emit messages through it.
    #[doc(hidden)]
    pub fn carries_messages(self) -> bool {
        matches!(self, Self::RINGBUF | Self::PERF_EVENT_ARRAY)
    }

    /// Whether it is a table of data that can be listed.
    #[doc(hidden)]
    pub fn holds_entries(self) -> bool {
        const LRU_HASH: MapKind = MapKind(9);
        const LPM_TRIE: MapKind = MapKind(11);
        self.is_array()
            || matches!(
                self,
                Self::HASH
                    | Self::PERCPU_HASH
                    | LRU_HASH
                    | Self::LRU_PERCPU_HASH
                    | LPM_TRIE
                    | Self::STACK_TRACE
            )
    }

    /// Whether it has an entry for each index from the start.
    #[doc(hidden)]
    pub fn is_array(self) -> bool {
        matches!(self, Self::ARRAY | Self::PERCPU_ARRAY)
    }

    /// Whether it has a value for each possible CPU.
    pub fn is_per_cpu(self) -> bool {
        matches!(
            self,
            Self::PERCPU_HASH
                | Self::PERCPU_ARRAY
                | Self::LRU_PERCPU_HASH
                | Self::PERCPU_CGROUP_STORAGE
        )
    }

    fn name(self) -> Option<&'static str> {
        const NAMES: &str = "unspec hash array prog_array perf_event_array percpu_hash \
            percpu_array stack_trace cgroup_array lru_hash lru_percpu_hash lpm_trie array_of_maps \
            hash_of_maps devmap sockmap cpumap xskmap sockhash cgroup_storage reuseport_sockarray \
            percpu_cgroup_storage queue stack sk_storage devmap_hash struct_ops ringbuf \
            inode_storage task_storage bloom_filter user_ringbuf cgrp_storage arena";
        NAMES.split(' ').nth(self.0 as usize)
    }

    /// Whether this crate knows how many bytes the kernel copies for a value.
    pub(crate) fn is_known(self) -> bool {
        self.0 <= Self::LAST_KNOWN.0
    }
}

impl fmt::Display for MapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().map_or_else(|| format!("type {}", self.0), str::to_owned))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_agree_with_the_kernels_names() {
        for kind in (0..64).map(MapKind) {
            assert_eq!(kind.is_per_cpu(), kind.to_string().contains("percpu"), "{kind}");
            assert_eq!(kind.is_known(), kind.name().is_some(), "{kind}");
        }
    }
}
