//! The program and the machine that made-up recordings of memory accesses tell of.

use std::path::PathBuf;

use goblin::elf::Elf;
use perfdata_format::{CpuCount, Features, MemoryNode, MemoryTopology, NumaNode};

use crate::compile;

/// Each of the two nodes has half of them.
pub(crate) const CPUS: usize = 8;
/// The bytes of memory that each of the two nodes has.
pub const BLOCK_SIZE: u64 = 1 << 27;

/// `false_sharing.c`, which runs at the addresses that its symbols state.
pub(crate) fn program() -> PathBuf {
    compile("cc", "false_sharing.c", "-O1 -g -no-pie -pthread -Wall -Wextra")
}

pub(crate) fn address_of(program: &[u8], name: &str) -> u64 {
    let elf = Elf::parse(program).unwrap();
    let mut symbols = elf.syms.iter();
    symbols.find(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name)).unwrap().st_value
}

pub(crate) fn describe_machine(features: &mut Features) {
    features.cpu_count = Some(CpuCount { available: CPUS as u32, online: CPUS as u32 });
    let node = |number, cpus: &str| NumaNode { number, cpus: cpus.into(), ..NumaNode::default() };
    features.numa_nodes = Some(vec![node(0, "0-3"), node(1, "4-7")]);
    let memory = |number| MemoryNode { number, block_count: 2, blocks: vec![1 << number] };
    features.memory_topology =
        Some(MemoryTopology { block_size: BLOCK_SIZE, nodes: vec![memory(0), memory(1)] });
}
