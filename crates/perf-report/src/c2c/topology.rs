//! The recorded machine's nodes, with their CPUs and memory.

use std::fmt::Write;
use std::ops::RangeInclusive;

use perfdata_format::{Features, MemoryTopology};

const USUAL_LINE_SIZE: u32 = 64;

#[derive(Debug)]
pub(super) struct Topology {
    /// In bytes.
    pub(super) line_size: u64,
    /// Empty if the recording does not list them.
    pub(super) nodes: Vec<Node>,
    memory: MemoryTopology,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) number: u32,
    cpus: Vec<RangeInclusive<u32>>,
}

impl Topology {
    pub(super) fn new(features: &Features) -> Self {
        let line_size = features.cache_line_size.filter(|size| size.is_power_of_two());
        let nodes = features.numa_nodes.iter().flatten();
        Self {
            line_size: line_size.unwrap_or(USUAL_LINE_SIZE).into(),
            nodes: nodes
                .map(|node| Node { number: node.number, cpus: ranges(&node.cpus) })
                .collect(),
            memory: features.memory_topology.clone().unwrap_or_default(),
        }
    }

    pub(super) fn node_of_memory(&self, physical_address: u64) -> Option<u32> {
        let block = physical_address.checked_div(self.memory.block_size)?;
        let word = usize::try_from(block / 64).ok()?;
        let mut nodes = self.memory.nodes.iter();
        let node = nodes
            .find(|node| node.blocks.get(word).is_some_and(|bits| bits >> (block % 64) & 1 == 1))?;
        node.number.try_into().ok()
    }
}

impl Node {
    pub(super) fn has_cpu(&self, cpu: u32) -> bool {
        self.cpus.iter().any(|range| range.contains(&cpu))
    }
}

/// Reads a list such as `0,2-3`.
fn ranges(list: &str) -> Vec<RangeInclusive<u32>> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.trim().split(',').filter_map(range).collect()
}

/// Writes ascending numbers as such a list.
pub(super) fn list(numbers: &[u32]) -> String {
    let mut text = String::new();
    for run in numbers.chunk_by(|earlier, later| earlier.checked_add(1) == Some(*later)) {
        let separator = if text.is_empty() { "" } else { "," };
        let _ = match run {
            [first, .., last] => write!(text, "{separator}{first}-{last}"),
            _ => write!(text, "{separator}{}", run[0]),
        };
    }
    text
}
