//! Probes, events and filters as they are typed.

use anyhow::Result;

use super::maker::file;
use super::{Input, Subject};
use crate::workload;

const PROBES: &[&str] = &[
    "submit job->id tag=job->tag:string job->tag[1]",
    "group:name=parse%return $retval:s32",
    "parse_range@probed.c:2 $vars",
    "probed.c:30 $params total",
    "main;*fork*",
    "pars*+0 %di:x64 +8(%sp):u32 @total",
    "%probed:tick",
    "ns::Type<int>::f(int, char)",
    "0x1129",
];
const LINES: &[&str] = &["parse_range:1-2", "probed.c:28+4", "main@probed.c:3"];
const NAMES: &[&str] = &["pars* & !(*range | ma?n)", "[a-m]*|!_*"];
const EVENTS: &[&str] = &[
    "cpu-clock/period=1000,name='a,b',call-graph=dwarf,stack-size=64/u",
    "both{task-clock,page-faults}:Su,cs:upp",
    "software/config=1,freq=99,cpu=0-1,max-stack=4,no-inherit/",
    "mem:0x404028/8:w",
    "r1a8:u,L1-dcache-load-misses",
    "uprobe:./probed:submit job->id",
];
const FILTERS: &[&str] = &[
    "ip < 0x800000000000, pid != 1 || tid >= 2",
    "mem_op == load || mem_op == store, mem_lvl > l1",
    "period & 255, code_pgsz > 4096",
];

pub(super) fn arguments() -> Result<Vec<Subject>> {
    let files = vec![file(&workload("probed.c"))?];
    let text =
        |name, texts, commands| Subject::new(name, files.clone(), Input::Text(texts), commands);
    Ok(vec![
        text("probe", PROBES, &["probe -x ./probed --definition="]),
        text("lines", LINES, &["probe -x ./probed --line="]),
        text("name-filter", NAMES, &["probe -x ./probed --funcs="]),
        text("event", EVENTS, &["record --dry-run --event= true"]),
        text("filter", FILTERS, &["record --dry-run -d -e cpu-clock:u --filter= true"]),
    ])
}
