//! The header's lines about the recorded machine.

use perfdata_format::{Capability, CpuTopology, FeatureId, Features, MemoryTopology};

/// The lines for a feature, if it is one of the machine's.
pub(super) fn describe(
    id: FeatureId,
    features: &Features,
    with_topology: bool,
) -> Option<Vec<String>> {
    let labelled =
        |label: &str, value: &Option<String>| Some(vec![format!("{label} : {}", value.as_ref()?)]);
    Some(match id {
        FeatureId::CPU_TOPOLOGY
        | FeatureId::NUMA_TOPOLOGY
        | FeatureId::CACHE
        | FeatureId::MEM_TOPOLOGY
            if !with_topology =>
        {
            vec![format!("{id:?} info available, use -I to display")]
        }
        FeatureId::HOSTNAME => labelled("hostname", &features.hostname)?,
        FeatureId::OSRELEASE => labelled("os release", &features.os_release)?,
        FeatureId::VERSION => labelled("perf version", &features.version)?,
        FeatureId::ARCH => labelled("arch", &features.arch)?,
        FeatureId::CPUDESC => labelled("cpudesc", &features.cpu_description)?,
        FeatureId::CPUID => labelled("cpuid", &features.cpu_id)?,
        FeatureId::NRCPUS => {
            let count = features.cpu_count.as_ref()?;
            vec![
                format!("nrcpus online : {}", count.online),
                format!("nrcpus avail : {}", count.available),
            ]
        }
        FeatureId::TOTAL_MEM => vec![format!("total memory : {} kB", features.total_memory?)],
        FeatureId::CPU_TOPOLOGY => cpu_topology(features.cpu_topology.as_ref()?),
        FeatureId::NUMA_TOPOLOGY => (features.numa_nodes.iter().flatten())
            .flat_map(|node| {
                let (number, total, free) = (node.number, node.total_memory, node.free_memory);
                [
                    format!("node{number} meminfo  : total = {total} kB, free = {free} kB"),
                    format!("node{number} cpu list : {}", node.cpus),
                ]
            })
            .collect(),
        FeatureId::PMU_MAPPINGS => {
            let pmus = features
                .pmu_mappings
                .iter()
                .flatten()
                .map(|pmu| format!("{} = {}", pmu.name, pmu.kind));
            vec![format!("pmu mappings: {}", listed(pmus))]
        }
        FeatureId::CACHE => {
            let caches = features.caches.as_ref()?.caches.iter();
            let lines = caches.map(|cache| {
                format!(" L{} {:<15} {:>8} [{}]", cache.level, cache.kind, cache.size, cache.cpus)
            });
            titled("CPU cache info:", lines)
        }
        FeatureId::MEM_TOPOLOGY => memory_topology(features.memory_topology.as_ref()?),
        FeatureId::HYBRID_TOPOLOGY => {
            let pmus = features.hybrid_pmus.iter().flatten();
            titled(
                "hybrid cpu system:",
                pmus.map(|pmu| format!("{} cpu list : {}", pmu.pmu, pmu.cpus)),
            )
        }
        FeatureId::CPU_PMU_CAPS => vec![capabilities("cpu", features.cpu_capabilities.as_ref()?)],
        FeatureId::PMU_CAPS => features
            .pmu_capabilities
            .iter()
            .flatten()
            .map(|pmu| capabilities(&pmu.pmu, &pmu.capabilities))
            .collect(),
        FeatureId::E_MACHINE => {
            let machine = features.elf_machine.as_ref()?;
            vec![
                format!("e_machine : {}", machine.e_machine),
                format!("  e_flags : {}", machine.e_flags),
            ]
        }
        FeatureId::CLN_SIZE => vec![format!("cacheline size: {}", features.cache_line_size?)],
        _ => return None,
    })
}

fn titled(title: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    [title.to_owned()].into_iter().chain(lines).collect()
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let list = items.collect::<Vec<_>>().join(", ");
    if list.is_empty() { "not available".to_owned() } else { list }
}

fn capabilities(pmu: &str, capabilities: &[Capability]) -> String {
    format!(
        "{pmu} pmu capabilities: {}",
        listed(
            capabilities
                .iter()
                .map(|capability| format!("{}={}", capability.name, capability.value))
        )
    )
}

fn cpu_topology(topology: &CpuTopology) -> Vec<String> {
    let levels =
        [("sockets", &topology.sockets), ("dies", &topology.dies), ("threads", &topology.cores)];
    let mut lines: Vec<_> = levels
        .iter()
        .flat_map(|(level, lists)| {
            lists.iter().map(move |cpus| format!("sibling {level:7} : {cpus}"))
        })
        .collect();
    for (cpu, (core, socket)) in topology.core_and_socket_ids.iter().enumerate() {
        let die =
            topology.die_ids.get(cpu).map(|die| format!("Die ID {die}, ")).unwrap_or_default();
        lines.push(format!("CPU {cpu}: Core ID {core}, {die}Socket ID {socket}"));
    }
    if topology.core_and_socket_ids.is_empty() {
        lines.push("Core ID and Socket ID information is not available".to_owned());
    }
    lines
}

fn memory_topology(topology: &MemoryTopology) -> Vec<String> {
    let nodes = topology.nodes.iter().map(|node| {
        let is_set = |&block: &u64| {
            node.blocks.get(block as usize / 64).is_some_and(|word| word >> (block % 64) & 1 != 0)
        };
        let blocks: Vec<_> = (0..node.block_count).filter(is_set).collect();
        let runs = blocks.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let mut size = Vec::new();
        crate::memory::write_page_size(
            topology.block_size.saturating_mul(blocks.len() as u64),
            &mut size,
        );
        format!(
            " {:3} [{}]: {}",
            node.number,
            size.trim_ascii().escape_ascii(),
            runs.collect::<Vec<_>>().join(",")
        )
    });
    titled(
        &format!(
            "memory nodes (nr {}, block size {:#x}):",
            topology.nodes.len(),
            topology.block_size
        ),
        nodes,
    )
}
