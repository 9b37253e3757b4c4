//! An event's settings as names and values, for `evlist -v` and the header.

use perf_session::Event;
use perfdata_format::{Attr, AttrFlags, EventKind};

use crate::side_records::CHex;

const HARDWARE: [&str; 10] = [
    "CPU_CYCLES",
    "INSTRUCTIONS",
    "CACHE_REFERENCES",
    "CACHE_MISSES",
    "BRANCH_INSTRUCTIONS",
    "BRANCH_MISSES",
    "BUS_CYCLES",
    "STALLED_CYCLES_FRONTEND",
    "STALLED_CYCLES_BACKEND",
    "REF_CPU_CYCLES",
];
const SOFTWARE: [&str; 12] = [
    "CPU_CLOCK",
    "TASK_CLOCK",
    "PAGE_FAULTS",
    "CONTEXT_SWITCHES",
    "CPU_MIGRATIONS",
    "PAGE_FAULTS_MIN",
    "PAGE_FAULTS_MAJ",
    "ALIGNMENT_FAULTS",
    "EMULATION_FAULTS",
    "DUMMY",
    "BPF_OUTPUT",
    "CGROUP_SWITCHES",
];
const CACHES: [&str; 7] = ["L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"];

/// The settings that are not zero, and the type and configuration in any case.
pub(crate) fn settings(event: &Event) -> Vec<(String, String)> {
    let attr = &event.attr;
    let explained = |value: String, meaning: Option<String>| match meaning {
        Some(meaning) => format!("{value} ({meaning})"),
        None => value,
    };
    let mut settings = Vec::new();
    let mut add = |name: &str, value: String| {
        if !matches!(value.as_str(), "" | "0") || name == "config" {
            settings.push((name.to_ascii_lowercase(), value));
        }
    };
    let hex = |value: u64| CHex(value).to_string();

    add(
        "type",
        explained(
            attr.kind.0.to_string(),
            attr.kind.name().map(|name| format!("PERF_TYPE_{name}")),
        ),
    );
    add("size", attr.size.to_string());
    add("config", explained(hex(attr.config), config_meaning(event)));
    add("{ sample_period, sample_freq }", attr.sample_period.to_string());
    add("sample_type", sample_type_text(attr));
    add("read_format", joined(attr.read_format.iter_names()));
    let (before_precise_ip, after): (Vec<_>, Vec<_>) =
        attr.flags.iter_names().partition(|(_, flag)| flag.bits() < AttrFlags::MMAP_DATA.bits());
    before_precise_ip.into_iter().for_each(|(name, _)| add(name, "1".into()));
    add("precise_ip", attr.precise_ip.to_string());
    after.into_iter().for_each(|(name, _)| add(name, "1".into()));
    add("{ wakeup_events, wakeup_watermark }", attr.wakeup_events.to_string());
    add("bp_type", attr.bp_type.to_string());
    add("{ bp_addr, config1 }", hex(attr.config1));
    add("{ bp_len, config2 }", hex(attr.config2));
    add("branch_sample_type", joined(attr.branch_sample_type.iter_names()));
    add("sample_regs_user", hex(attr.sample_regs_user));
    add("sample_stack_user", attr.sample_stack_user.to_string());
    add("clockid", attr.clockid.to_string());
    add("sample_regs_intr", hex(attr.sample_regs_intr));
    add("aux_watermark", attr.aux_watermark.to_string());
    add("sample_max_stack", attr.sample_max_stack.to_string());
    add("aux_sample_size", attr.aux_sample_size.to_string());
    add("sig_data", attr.sig_data.to_string());
    add("aux_action", attr.aux_action.to_string());
    add("config3", hex(attr.config3));
    add("config4", hex(attr.config4));
    settings
}

/// perf lists the fields in order of their bits, apart from two.
fn sample_type_text(attr: &Attr) -> String {
    let mut fields: Vec<_> = attr.sample_type.iter_names().collect();
    fields.sort_by_key(|&(name, field)| match name {
        "DATA_SRC" => (perfdata_format::SampleType::REGS_INTR.bits(), 1),
        "WEIGHT" => (perfdata_format::SampleType::REGS_INTR.bits(), 2),
        _ => (field.bits(), 0),
    });
    joined(fields.into_iter())
}

fn joined<T>(flags: impl Iterator<Item = (&'static str, T)>) -> String {
    flags.map(|(name, _)| name).collect::<Vec<_>>().join("|")
}

fn config_meaning(event: &Event) -> Option<String> {
    let number = event.attr.config as u32 as usize;
    Some(match event.attr.kind {
        EventKind::HARDWARE => format!("PERF_COUNT_HW_{}", HARDWARE.get(number)?),
        EventKind::SOFTWARE => format!("PERF_COUNT_SW_{}", SOFTWARE.get(number)?),
        EventKind::TRACEPOINT => event.name.clone(),
        EventKind::HW_CACHE => {
            let [cache, operation, result, ..] = number.to_le_bytes().map(usize::from);
            format!(
                "PERF_COUNT_HW_CACHE_RESULT_{} | PERF_COUNT_HW_CACHE_OP_{} | PERF_COUNT_HW_CACHE_{}",
                ["ACCESS", "MISS"].get(result)?,
                ["READ", "WRITE", "PREFETCH"].get(operation)?,
                CACHES.get(cache)?,
            )
        }
        _ => return None,
    })
}
