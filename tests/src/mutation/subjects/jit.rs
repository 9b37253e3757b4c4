//! The files that describe code made at run time.
//!
//! Each is where `record` saves its copy, in the cache of the case's home. A perf map has no other
//! place but `/tmp`, and `inject` has no `--symfs`.

use std::io::Cursor;

use anyhow::{Context, Result};
use perfdata_format::{
    Attr, ClockReference, CpuMode, Event, EventKind, Metadata, Mmap, Record, Sample, SampleType,
    Writer,
};

use super::maker::{Maker, files_below, with_first};
use super::{Input, Subject};
use crate::workload;

const READ_DUMP: &[&str] =
    &["script -F +srcline --jobs 1", "inject --jit -i perf.data -o copy.data"];

/// Above any that Linux gives, so that no process and no map of this machine has it.
const PID: i32 = 5_000_000;
const CODE_START: u64 = 0x7000_0000;
const PERF_MAP: &str = "70000000 1000 stale\r
0x70000000 0x100 LazyCompile:*first /app/index.js:10:3
70000100 80 void java.lang.Thread::run()
70000180 0 empty
70000200 200 _ZN2ns3Foo3barEi
70000300 40 py::inner:/app/main.py
";

pub(super) fn descriptions(maker: &Maker) -> Result<Vec<Subject>> {
    let command = "record -e cpu-clock:u -F 200 -k mono";
    let mut files = maker.record(command, &workload("jit.c"), "dump .")?;
    files.extend(files_below(&maker.scratch.path(""), ".debug/.jit")?);
    let dump_first = with_first(files.clone(), ".dump")?;
    let size = dump_first[0].1.len();
    let regions = vec![0..40, 40..size, 0..size];
    Ok(vec![
        Subject::new("jitdump", dump_first, Input::File(regions), READ_DUMP),
        Subject::recording("jit-recording", files, READ_DUMP),
        perf_map()?,
    ])
}

fn perf_map() -> Result<Subject> {
    let mut attr = Attr::default();
    (attr.kind, attr.sample_period) = (EventKind::SOFTWARE, 1);
    attr.sample_type = SampleType::IP | SampleType::TID;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("cpu-clock", attr, vec![]));
    metadata.features.clock_reference = Some(ClockReference::default());
    let folder = metadata.features.jit_folder().context("the clock names the folder")?;

    let mut writer = Writer::file(Cursor::new(Vec::new()), metadata)?;
    let mut mmap = Mmap::default();
    (mmap.pid, mmap.tid, mmap.cpu_mode) = (PID, PID, CpuMode::USER);
    (mmap.addr, mmap.len, mmap.filename) = (CODE_START, 0x1000, b"//anon");
    writer.write_record(&Record::Mmap(mmap))?;
    for ip in (CODE_START..CODE_START + 0x480).step_by(0x40) {
        let mut sample = Sample::default();
        (sample.pid, sample.tid) = (Some(PID), Some(PID));
        (sample.ip, sample.cpu_mode) = (Some(ip), CpuMode::USER);
        writer.write_record(&Record::Sample(sample))?;
    }
    let files = vec![
        (format!(".debug/{}/perf-{PID}.map", folder.display()), PERF_MAP.into()),
        ("perf.data".into(), writer.finish()?.into_inner()),
    ];
    let commands = &["script --jobs 1", "report --jobs 1", "flamegraph -o - --jobs 1"];
    Ok(Subject::new("perf-map", files, Input::Lines, commands))
}
