//! What a recording of memory accesses says about its machine's nodes and cache lines.

use std::fs;

use perf_events::{CpuList, KernelFiles};
use perfdata_format::{Features, MemoryNode, MemoryTopology, NumaNode};

const NODES: &str = "/sys/devices/system/node";

/// Fills in the features that `c2c report` needs. perf's refuses a recording without nodes.
pub fn describe_memory(online_cpus: &CpuList, features: &mut Features) {
    let files = KernelFiles::of_this_machine();
    let listed = files.read(&format!("{NODES}/online")).and_then(|list| list.parse().ok());
    let numbers: Vec<u32> = listed.iter().flat_map(CpuList::iter).collect();
    let mut nodes: Vec<_> = numbers.iter().map(|&number| numa_node(&files, number)).collect();
    if nodes.is_empty() {
        // A kernel without NUMA lists none.
        nodes.push(NumaNode { cpus: online_cpus.to_string(), ..NumaNode::default() });
    }
    features.numa_nodes = Some(nodes);

    let block_size = files.read("/sys/devices/system/memory/block_size_bytes");
    let block_size = block_size.and_then(|size| u64::from_str_radix(&size, 16).ok());
    features.memory_topology = block_size.map(|block_size| MemoryTopology {
        block_size,
        nodes: numbers.iter().map(|&number| memory_node(&files, number)).collect(),
    });
    let line_size = files.of_cpu(0, "cache/index0/coherency_line_size");
    features.cache_line_size = line_size.and_then(|size| size.parse().ok());
}

fn numa_node(files: &KernelFiles, number: u32) -> NumaNode {
    let sizes = files.read(&format!("{NODES}/node{number}/meminfo")).unwrap_or_default();
    let kilobytes = |name: &str| {
        let (_, rest) = sizes.split_once(name)?;
        rest.split_whitespace().next()?.parse().ok()
    };
    NumaNode {
        number,
        total_memory: kilobytes("MemTotal:").unwrap_or(0),
        free_memory: kilobytes("MemFree:").unwrap_or(0),
        cpus: files.read(&format!("{NODES}/node{number}/cpulist")).unwrap_or_default(),
    }
}

/// A node's folder has a link `memoryN` for each of its blocks.
fn memory_node(files: &KernelFiles, number: u32) -> MemoryNode {
    let mut node = MemoryNode { number: number.into(), ..MemoryNode::default() };
    let entries = fs::read_dir(files.path(&format!("{NODES}/node{number}")));
    for entry in entries.into_iter().flatten().flatten() {
        let name = entry.file_name();
        let block = name.to_str().and_then(|name| name.strip_prefix("memory")?.parse().ok());
        let Some(block): Option<usize> = block else { continue };
        node.block_count = node.block_count.max(block as u64 + 1);
        node.blocks.resize(node.blocks.len().max(block / 64 + 1), 0);
        node.blocks[block / 64] |= 1 << (block % 64);
    }
    node
}
