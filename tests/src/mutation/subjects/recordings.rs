//! Recordings that any machine can make, and the data set that one is exported to.

use anyhow::Result;

use super::maker::{Maker, file, kallsyms};
use super::{COUNT_SAMPLES, Input, Subject};
use crate::{HOT_TRACEPOINT, sched, workload};

const READ_RECORDING: &[&str] = &[
    COUNT_SAMPLES,
    COUNT_SAMPLES,
    reader!("script --header -I"),
    reader!("script -D"),
    reader!("script --show-task-events --show-mmap-events --show-bpf-events --show-switch-events"),
    "script --deltatime --symfs .,flat --kallsyms kallsyms --jobs 2",
    reader!("report -n --header"),
    reader!("report --stats"),
    reader!("report --json -g fractal"),
    reader!("report --hierarchy"),
    reader!("flamegraph -o -"),
    reader!("export --format pprof -o profile.pb.gz"),
    reader!("export --format firefox"),
    reader!("export --format jsonl"),
    "evlist -v --trace-fields",
    "buildid-list",
    "inject -i perf.data -o copy.data",
    "inject -b -i perf.data -o copy.data",
    "inject -B --convert-callchain -i perf.data -o copy.data",
    "data convert --to-json -",
];
const READ_SCHEDULER: &[&str] = &[
    reader!("sched latency -p --histogram --worst 3"),
    reader!("sched latency --json"),
    reader!("sched timehist -SwMVnP --state --show-prio"),
    reader!("sched timehist -I --json"),
    "sched map --jobs 1",
    "sched map --compact --jobs 1",
    "sched timeline --jobs 1",
];
const ANALYSE: &[&str] = &[
    "trace -S --symfs .,flat --kallsyms kallsyms -o - -i perf.data",
    "trace -S --json --symfs .,flat --kallsyms kallsyms -i perf.data",
    "lock contention --user -v --symfs .,flat --kallsyms kallsyms",
];
const READ_DATA_SET: &[&str] = &[
    "report -i . -s comm,trace,sym",
    "flamegraph -i . -o - --since 2000-01-01",
    "export --format jsonl -i .",
];

pub(super) fn of_timers(maker: &Maker) -> Result<Vec<Subject>> {
    [
        ("file", "-g -d --sample-cpu --switch-events -e cpu-clock:u,page-faults/period=20/u"),
        ("pipe", "-g -o - -e cpu-clock:u,task-clock:u"),
        ("compressed", "-g -z -e cpu-clock:u"),
        ("stacks", "--call-graph dwarf,512 -e cpu-clock:u"),
    ]
    .into_iter()
    .map(|(name, flags)| recording(maker, name, &format!("-F 2000 {flags}")))
    .collect()
}

pub(super) fn of_tracepoints(maker: &Maker) -> Result<Vec<Subject>> {
    Ok(vec![
        recording(maker, "tracepoint-file", &tracepoints())?,
        recording(maker, "tracepoint-pipe", &format!("-o - {}", tracepoints()))?,
    ])
}

pub(super) fn of_scheduler(maker: &Maker) -> Result<Vec<Subject>> {
    let path = maker.scratch.path("perf.data");
    sched::simulate(&path, 60);
    Ok(vec![Subject::recording("sched", vec![file(&path)?, kallsyms()], READ_SCHEDULER)])
}

pub(super) fn for_analyses(maker: &Maker) -> Result<Vec<Subject>> {
    let command =
        "trace record -g --data-mmap -e syscalls:*_futex,sched:sched_switch,sched:sched_waking";
    let files = maker.record(command, &workload("system_calls.c"), "strings")?;
    Ok(vec![Subject::recording("analyses", files, ANALYSE)])
}

pub(super) fn data_set(maker: &Maker) -> Result<Vec<Subject>> {
    const TABLES: [&str; 3] = ["samples", "stacks", "recordings"];
    recording(maker, "", &format!("-g {}", tracepoints()))?;
    maker.perf_cli("export --format parquet -o set").succeeds();
    let read = |table| {
        let cat = format!("LC_ALL=C sed s/perf_cli.crc32/perf_cli.crc00/ set/{table}/*/*");
        (format!("{table}/a.parquet"), maker.scratch.shell(&cat).succeeds().stdout_bytes)
    };
    let subject = |(position, name)| {
        let mut files = TABLES.map(read).to_vec();
        files.swap(0, position);
        let size = files[0].1.len();
        let input = Input::File(vec![0..size, size.saturating_sub(2000)..size]);
        Subject::new(name, files, input, READ_DATA_SET)
    };
    Ok(TABLES.into_iter().enumerate().map(subject).collect())
}

fn recording(maker: &Maker, name: &'static str, flags: &str) -> Result<Subject> {
    let command = format!("record {flags}");
    let files = maker.record(&command, &workload("hot.c"), "--fork --millis 8 --calls 3")?;
    Ok(Subject::recording(name, files, READ_RECORDING))
}

fn tracepoints() -> String {
    format!(
        "-e sched:sched_process_exec,sched:sched_process_fork,signal:signal_generate,kmem:mm_page_free/period=40/,{HOT_TRACEPOINT}"
    )
}
