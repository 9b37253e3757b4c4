//! What a recording says about its machine.

use perf_events::{CpuList, Host, KernelFiles, Pmu, Processor};
use perfdata_format::{CpuCount, CpuTopology, Features, HybridPmu, PmuMapping};

use crate::procfs;

/// Fills in the features that describe the running machine.
pub fn describe_machine(host: &Host, pmus: &[Pmu], features: &mut Features) {
    if let Ok(system) = nix::sys::utsname::uname() {
        let text = |name: &std::ffi::OsStr| Some(name.to_string_lossy().into_owned());
        features.hostname = text(system.nodename());
        features.os_release = text(system.release());
        features.arch = text(system.machine());
    }

    let (files, online) = (KernelFiles::of_this_machine(), &host.online_cpus);
    let present = files.read("/sys/devices/system/cpu/present").unwrap_or_default();
    let present: CpuList = present.parse().unwrap_or_default();
    let available = present.iter().chain(online.iter()).max().map_or(0, |last| last + 1);
    features.cpu_count = Some(CpuCount { available, online: online.iter().len() as u32 });
    let processor = Processor::read(&files);
    features.cpu_description = processor.description().map(str::to_owned);
    features.cpu_id = processor.recorded_id();
    features.cpu_topology = topology(&files, available);
    let memory = files.read("/proc/meminfo").unwrap_or_default();
    features.total_memory = procfs::field(&memory, "MemTotal")
        .and_then(|total| total.trim_end_matches(" kB").parse().ok());

    let mappings = pmus.iter().map(|pmu| PmuMapping { kind: pmu.kind.0, name: pmu.name.clone() });
    features.pmu_mappings = Some(mappings.collect()).filter(|_| !pmus.is_empty());
    let cores = pmus.iter().filter(|pmu| pmu.is_core).filter_map(|pmu| {
        Some(HybridPmu { pmu: pmu.name.clone(), cpus: pmu.cpus.as_ref()?.to_string() })
    });
    features.hybrid_pmus = Some(cores.collect::<Vec<_>>()).filter(|cores| cores.len() > 1);
}

fn topology(files: &KernelFiles, cpus: u32) -> Option<CpuTopology> {
    let lists = |name: &str| {
        let mut lists = Vec::new();
        for list in (0..cpus).filter_map(|cpu| files.of_cpu(cpu, &format!("topology/{name}_list")))
        {
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
        lists
    };
    let id = |cpu, name: &str| {
        files
            .of_cpu(cpu, &format!("topology/{name}_id"))
            .and_then(|id| id.parse().ok())
            .unwrap_or(-1)
    };
    let mut topology = CpuTopology::default();
    topology.sockets = Some(lists("core_siblings")).filter(|sockets| !sockets.is_empty())?;
    topology.cores = lists("thread_siblings");
    topology.core_and_socket_ids =
        (0..cpus).map(|cpu| (id(cpu, "core"), id(cpu, "physical_package"))).collect();
    topology.dies = lists("die_cpus");
    if !topology.dies.is_empty() {
        topology.die_ids = (0..cpus).map(|cpu| id(cpu, "die")).collect();
    }
    Some(topology)
}
