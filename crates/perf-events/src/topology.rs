//! Which CPUs share a core, a cache, a die, a socket or a node.

use std::collections::{BTreeMap, BTreeSet};

use crate::{CpuList, KernelFiles};

/// Where each CPU lies.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Topology {
    pub cpus: BTreeMap<u32, Position>,
}

/// The numbers are the kernel's, and are 0 for a level that it does not describe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Position {
    pub node: u32,
    pub socket: u32,
    pub die: u32,
    pub cluster: u32,
    pub core: u32,
    /// By level, the first of the CPUs that share that cache.
    pub caches: BTreeMap<u32, u32>,
}

#[doc(hidden)]
impl Topology {
    /// Caches are left for [`Self::read_caches`], as they take many more files.
    pub fn read(files: &KernelFiles, online: &CpuList) -> Self {
        let mut topology = Self::default();
        for cpu in online.iter() {
            let id = |level: &str| {
                let text = files.of_cpu(cpu, &format!("topology/{level}_id"));
                text.and_then(|text| text.parse().ok()).unwrap_or(0)
            };
            let position = Position {
                socket: id("physical_package"),
                die: id("die"),
                cluster: id("cluster"),
                core: id("core"),
                ..Position::default()
            };
            topology.cpus.insert(cpu, position);
        }
        let list = |path: &str| files.read(path)?.parse::<CpuList>().ok();
        for node in list("/sys/devices/system/node/online").unwrap_or_default().iter() {
            let cpus = list(&format!("/sys/devices/system/node/node{node}/cpulist"));
            topology.set_node(node, &cpus.unwrap_or_default());
        }
        topology
    }

    pub fn read_caches(&mut self, files: &KernelFiles) {
        for (&cpu, position) in &mut self.cpus {
            for index in 0.. {
                let detail = |name: &str| files.of_cpu(cpu, &format!("cache/index{index}/{name}"));
                let Some(level) = detail("level").and_then(|text| text.parse().ok()) else { break };
                let sharing =
                    detail("shared_cpu_list").and_then(|text| text.parse::<CpuList>().ok());
                let first = sharing.and_then(|cpus| cpus.iter().next());
                position.caches.entry(level).or_insert(first.unwrap_or(cpu));
            }
        }
    }

    pub fn set_node(&mut self, node: u32, cpus: &CpuList) {
        for (_, position) in self.cpus.iter_mut().filter(|(cpu, _)| cpus.contains(**cpu)) {
            position.node = node;
        }
    }

    /// How many different values `key` has among the CPUs.
    pub fn count<K: Ord>(&self, key: impl Fn(&Position) -> K) -> usize {
        self.cpus.values().map(key).collect::<BTreeSet<_>>().len()
    }
}
