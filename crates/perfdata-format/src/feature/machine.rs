//! Features that describe the recorded machine.

use super::field::{Field, plain_structs};
use crate::bytes::{Cursor, Encoder};

plain_structs! {
    /// How many CPUs the machine had.
    pub struct CpuCount {
        /// All of them.
        pub available: u32,
        /// Those that were switched on.
        pub online: u32,
    }

    /// A NUMA node.
    pub struct NumaNode {
        /// Its number.
        pub number: u32,
        /// Its memory, in KiB.
        pub total_memory: u64,
        /// Its free memory, in KiB.
        pub free_memory: u64,
        /// Its CPUs, as a list such as `0-3,8`.
        pub cpus: String,
    }

    /// The name of a PMU.
    pub struct PmuMapping {
        /// Its number, as in [`Attr::kind`](crate::Attr::kind).
        pub kind: u32,
        /// Its name in sysfs.
        pub name: String,
    }

    /// One file of a PMU's `caps` folder.
    pub struct Capability {
        /// The file's name.
        pub name: String,
        /// Its text.
        pub value: String,
    }

    /// What one PMU can do.
    pub struct PmuCapabilities {
        /// Its capabilities.
        pub capabilities: Vec<Capability>,
        /// Its name.
        pub pmu: String,
    }

    /// One kind of core of a hybrid CPU.
    pub struct HybridPmu {
        /// The name of its PMU.
        pub pmu: String,
        /// Its CPUs, as a list such as `0-3,8`.
        pub cpus: String,
    }

    /// A CPU cache.
    pub struct Cache {
        /// Its level, from 1.
        pub level: u32,
        /// Bytes in a line.
        pub line_size: u32,
        /// Its sets.
        pub sets: u32,
        /// Its ways.
        pub ways: u32,
        /// `Data`, `Instruction` or `Unified`.
        pub kind: String,
        /// Its size, such as `48K`.
        pub size: String,
        /// The CPUs that share it.
        pub cpus: String,
    }

    /// The CPU caches.
    pub struct Caches {
        /// The version of this section, which is 1.
        pub version: u32,
        /// Each distinct cache.
        pub caches: Vec<Cache>,
    }

    /// The architecture, in the terms of an ELF header.
    pub struct ElfMachine {
        /// `EM_*`.
        pub e_machine: u32,
        /// The architecture's flags.
        pub e_flags: u32,
    }
}

/// Which CPUs share a socket, die or core. Older files stop after any of the parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuTopology {
    /// The CPUs of each socket, as lists such as `0-3,8`.
    pub sockets: Vec<String>,
    /// The CPUs of each core.
    pub cores: Vec<String>,
    /// The core and socket of each available CPU.
    pub core_and_socket_ids: Vec<(i32, i32)>,
    /// The CPUs of each die.
    pub dies: Vec<String>,
    /// The die of each available CPU.
    pub die_ids: Vec<i32>,
}

impl CpuTopology {
    pub(super) fn parse(cursor: &mut Cursor<'_>, cpus: u64) -> Option<Self> {
        let mut topology = Self {
            sockets: Field::parse(cursor)?,
            cores: Field::parse(cursor)?,
            ..Self::default()
        };
        let Some(ids) = cursor.repeat(cpus, |cursor| Some((cursor.i32()?, cursor.i32()?))) else {
            return Some(topology);
        };
        topology.core_and_socket_ids = ids;
        topology.dies = Field::parse(cursor).unwrap_or_default();
        if !topology.dies.is_empty() {
            topology.die_ids = cursor.repeat(cpus, Cursor::i32)?;
        }
        Some(topology)
    }

    pub(super) fn encode(&self, encoder: &mut Encoder<'_>) {
        self.sockets.encode(encoder);
        self.cores.encode(encoder);
        for &(core, socket) in &self.core_and_socket_ids {
            encoder.i32(core);
            encoder.i32(socket);
        }
        if !self.dies.is_empty() {
            self.dies.encode(encoder);
            self.die_ids.iter().for_each(|&die| encoder.i32(die));
        }
    }
}

/// Which blocks of physical memory belong to which node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryTopology {
    /// Bytes in a block.
    pub block_size: u64,
    /// The nodes.
    pub nodes: Vec<MemoryNode>,
}

/// The physical memory of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryNode {
    /// Its number.
    pub number: u64,
    /// How many bits of `blocks` are in use.
    pub block_count: u64,
    /// A bit for each block of the machine, set for this node's.
    pub blocks: Vec<u64>,
}

const MEMORY_TOPOLOGY_VERSION: u64 = 1;

impl Field for MemoryTopology {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.u64().filter(|&version| version == MEMORY_TOPOLOGY_VERSION)?;
        let (block_size, count) = (cursor.u64()?, cursor.u64()?);
        let nodes = cursor.repeat(count, |cursor| {
            // The bitmap's size is stored twice.
            let (number, _, block_count) = (cursor.u64()?, cursor.u64()?, cursor.u64()?);
            Some(MemoryNode {
                number,
                block_count,
                blocks: cursor.repeat(block_count.div_ceil(64), Cursor::u64)?,
            })
        })?;
        Some(Self { block_size, nodes })
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        let head = [MEMORY_TOPOLOGY_VERSION, self.block_size, self.nodes.len() as u64];
        head.into_iter().for_each(|word| encoder.u64(word));
        for node in &self.nodes {
            let head = [node.number, node.block_count, node.block_count];
            head.iter().chain(&node.blocks).for_each(|&word| encoder.u64(word));
        }
    }
}
