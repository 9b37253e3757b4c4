//! The files in a user's home that change what commands do: settings, and tables of events.

use anyhow::Result;

use super::maker::{Maker, files_below, with_first};
use super::{Commands, Input, NamedFile, Subject};
use crate::{Machine, workload, workspace_dir};

/// It names no program to run and no folder to write in, as damage would make those any other.
const PERFCONFIG: &str = r#"# A comment.
[report]
    children = false ; and another
    sort_order = "dso,symbol"
    percent-limit = 0.5
    group
[call-graph]
    record-mode = dwarf
    dump-size = 1024
    print-type = fractal
    threshold = 1.5
    print-limit = 3
    order = caller
    sort-key = function
[record]
    build-id = no-cache
    aio = 2
[diff]
    compute = wdiff:1,2
    order = 1
[other "sub.section"]
    text = "a\t\"b\" \
 c"
"#;
const READ_PERFCONFIG: &[&str] = &[
    "config --list",
    "config report.children=true new.name=value",
    reader!("report"),
    reader!("diff perf.data perf.data"),
    "record --dry-run -g -e cpu-clock:u true",
];

const LIST: &str = "list --details --long-desc pmu metric";
const LIST_JSON: &str = "list --json pmu metric";
const READ_INTEL: &[&str] = &[LIST, LIST_JSON, "record --dry-run -e loads.remote true"];
const READ_AMD: &[&str] = &[LIST, LIST_JSON, "record --dry-run -e op_cache.miss true"];
const READ_ARM: &[&str] = &[LIST, LIST_JSON, "record --dry-run -e walks true"];

/// Of software events, so that `stat` works them out on any machine.
const FORMULAS: &str = r#"[
  {"MetricName": "a", "MetricGroup": "G", "ScaleUnit": "100%", "MetricThreshold": "a > 0.1 & b < 2",
   "MetricExpr": "d_ratio(page\\-faults, software@config\\=1@) + max(b, 1e3) / duration_time"},
  {"MetricName": "b", "MetricGroup": "G;H",
   "MetricExpr": "(faults % 7 - -1) * #num_cpus if #SMT_on | has_event(cs) else min(cs, 2) / 0"}
]"#;

pub(super) fn files(maker: &Maker) -> Result<Vec<Subject>> {
    let command = "record -g -F 2000 -e cpu-clock:u";
    let mut files = maker.record(command, &workload("hot.c"), "--millis 8")?;
    files.insert(0, (".perfconfig".into(), PERFCONFIG.into()));

    let [intel, amd, arm] = [tables_on("xeon")?, tables_on("amd")?, tables_on("neoverse")?];
    Ok(vec![
        Subject::new("perfconfig", files, Input::Lines, READ_PERFCONFIG),
        table("intel-index", &intel, "perfmon/mapfile.csv", READ_INTEL)?,
        table("intel-events", &intel, "events/core.json", READ_INTEL)?,
        table("intel-metrics", &intel, "metrics/metrics.json", READ_INTEL)?,
        table("linux-index", &amd, "x86/mapfile.csv", READ_AMD)?,
        table("linux-events", &amd, "zen/cache.json", READ_AMD)?,
        table("arm-table", &arm, "neoverse-v2.json", READ_ARM)?,
        formulas(),
    ])
}

/// The made-up tables, and a machine's files. No event is opened, so its kernel is not needed.
fn tables_on(machine: &str) -> Result<Vec<NamedFile>> {
    let machine = Machine::new(machine);
    let mut files = files_below(&workspace_dir().join("tests/machines"), "tables")?;
    for folder in ["sys", "proc"] {
        files.extend(files_below(&machine.scratch.path(""), folder)?);
    }
    // No table leads to these, and writing them for each subject takes longer than a short run.
    let is_unused = |path: &str| {
        ["/cache/", "/topology/", "/simulated/"].iter().any(|part| path.contains(part))
            || path.contains("/uncore_") && !path.contains("/uncore_imc_")
    };
    files.retain(|(path, _)| !is_unused(path));
    Ok(files)
}

fn table(
    name: &'static str,
    files: &[NamedFile],
    path: &str,
    commands: Commands,
) -> Result<Subject> {
    let input = if path.ends_with(".json") { Input::Json } else { Input::Lines };
    let environment =
        &[("PERF_EVENT_TABLES", "tables"), ("SYSFS_PATH", "sys"), ("PROCFS_PATH", "proc")];
    Ok(Subject { name, files: with_first(files.to_vec(), path)?, input, commands, environment })
}

fn formulas() -> Subject {
    let index = "Family-model,Version,Filename,EventType\nAuthenticAMD-25-1,v1,zen,core\n";
    Subject {
        name: "formulas",
        files: vec![
            ("tables/zen/metrics.json".into(), FORMULAS.into()),
            ("tables/mapfile.csv".into(), index.into()),
        ],
        input: Input::Json,
        commands: &["list --details metric", "stat -M G true", "stat -j --metric-only -M a true"],
        environment: &[("PERF_EVENT_TABLES", "tables"), ("PERF_CPUID", "AuthenticAMD-25-1-0")],
    }
}
