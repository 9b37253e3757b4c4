//! What a recording says about its machine.

use std::fs::File;
use std::io::{BufRead, BufReader};

use perf_events::CpuList;
use perfdata_format::{CpuCount, CpuTopology, Features, HybridPmu, PmuMapping};

use super::non_empty;
use crate::{Plan, procfs};

pub(super) fn describe(plan: &Plan, features: &mut Features) {
    if let Ok(system) = nix::sys::utsname::uname() {
        let text = |name: &std::ffi::OsStr| Some(name.to_string_lossy().into_owned());
        features.hostname = text(system.nodename());
        features.os_release = text(system.release());
        features.arch = text(system.machine());
    }

    let online = &plan.placed.host.online_cpus;
    let present: CpuList =
        procfs::text("/sys/devices/system/cpu/present").parse().unwrap_or_default();
    let available = present.iter().chain(online.iter()).max().map_or(0, |last| last + 1);
    features.cpu_count = Some(CpuCount { available, online: online.iter().len() as u32 });
    let first_cpu = first_cpu();
    features.cpu_description = procfs::field(&first_cpu, "model name").map(str::to_owned);
    features.cpu_id = cpu_id(&first_cpu);
    features.cpu_topology = topology(available);
    features.total_memory = procfs::field(&procfs::text("/proc/meminfo"), "MemTotal")
        .and_then(|total| total.trim_end_matches(" kB").parse().ok());

    let pmus = plan.catalogue().pmus();
    let mappings = pmus.iter().map(|pmu| PmuMapping { kind: pmu.kind.0, name: pmu.name.clone() });
    features.pmu_mappings = non_empty(mappings.collect());
    let cores = pmus.iter().filter(|pmu| pmu.is_core).filter_map(|pmu| {
        Some(HybridPmu { pmu: pmu.name.clone(), cpus: pmu.cpus.as_ref()?.to_string() })
    });
    features.hybrid_pmus = Some(cores.collect::<Vec<_>>()).filter(|cores| cores.len() > 1);
}

/// Its paragraph of /proc/cpuinfo. The kernel takes its time over each further one.
fn first_cpu() -> String {
    let file = File::open("/proc/cpuinfo").map(BufReader::new);
    let lines = file.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The model, as perf names it on x86 and arm64.
fn cpu_id(first_cpu: &str) -> Option<String> {
    let fields = ["vendor_id", "cpu family", "model", "stepping"];
    let x86: Option<Vec<_>> = fields.iter().map(|name| procfs::field(first_cpu, name)).collect();
    x86.map(|parts| parts.join(",")).or_else(|| of_cpu(0, "regs/identification/midr_el1"))
}

fn topology(cpus: u32) -> Option<CpuTopology> {
    let lists = |name: &str| {
        let mut lists = Vec::new();
        for list in (0..cpus).filter_map(|cpu| of_cpu(cpu, &format!("topology/{name}_list"))) {
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
        lists
    };
    let id = |cpu, name: &str| {
        of_cpu(cpu, &format!("topology/{name}_id")).and_then(|id| id.parse().ok()).unwrap_or(-1)
    };
    let mut topology = CpuTopology::default();
    topology.sockets = non_empty(lists("core_siblings"))?;
    topology.cores = lists("thread_siblings");
    topology.core_and_socket_ids =
        (0..cpus).map(|cpu| (id(cpu, "core"), id(cpu, "physical_package"))).collect();
    topology.dies = lists("die_cpus");
    if !topology.dies.is_empty() {
        topology.die_ids = (0..cpus).map(|cpu| id(cpu, "die")).collect();
    }
    Some(topology)
}

fn of_cpu(cpu: u32, file: &str) -> Option<String> {
    let text = procfs::text(&format!("/sys/devices/system/cpu/cpu{cpu}/{file}"));
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
