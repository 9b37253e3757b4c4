//! Programs that recordings and probes lead to, and eBPF objects.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::maker::{Maker, file, with_first};
use super::{Input, Subject};
use crate::mutation::go_layout::go_regions;
use crate::{cache_dir, compile, ebpf, workload, workspace_dir};

const READ_CODE: &[&str] = &[
    reader!("script"),
    reader!("script -F +srcline,+srccode,+insn"),
    reader!("report"),
    reader!("annotate"),
];
const READ_GO: &[&str] = &[
    reader!("script"),
    reader!("script -F +srcline"),
    reader!("report -s sym,srcline"),
    "probe -x ./marks -F",
    "probe -x ./marks -D main.deep",
];
const PROBE_C: &[&str] = &[
    "probe -x ./probed -F",
    "probe -x ./probed -L parse_range",
    "probe -x ./probed -V submit --externs",
    "probe -x ./probed -D %probed:tick -D parse%return",
    "probe -x ./probed -D parse_range:2 -D pars*",
];

const SHAPES: &str = "../../crates/probe-resolver/tests/programs/shapes.cpp";
const PROBE_CXX: &[&str] = &[
    "probe -x ./shapes -F",
    "probe -x ./shapes -V ns::Foo::bar",
    "probe -x ./shapes -D ns::Foo::tiny",
];

pub(super) fn programs(maker: &Maker) -> Result<Vec<Subject>> {
    let sampled = |name, program: &Path| {
        let command = "record -e cpu-clock:u -F 100 --call-graph dwarf,512";
        Subject::elf(name, with_first(maker.record(command, program, "")?, "chain")?, READ_CODE)
    };
    let old = "-O1 -gdwarf-4 -gz -fno-asynchronous-unwind-tables -pthread";
    Ok(vec![
        sampled("c", &workload("chain.c"))?,
        sampled("c-compressed", &compile("cc", "chain.c", old))?,
        Subject::elf("c++", vec![file(&workload(SHAPES))?], PROBE_CXX)?,
        Subject::elf("probed", vec![file(&workload("probed.c"))?], PROBE_C)?,
    ])
}

pub(super) fn go_program(maker: &Maker) -> Result<Vec<Subject>> {
    let go = maker.scratch.command("go").env("GOCACHE", cache_dir().join("go-build"));
    let source = workspace_dir().join("tests/workloads/runtimes/marks.go");
    go.words("build -o marks").arg("-ldflags=-s -w").arg(source).succeeds();
    // It ends too soon for a timer, but its page faults are spread over the runtime.
    let command = "record -e page-faults:u -c 3 --call-graph dwarf,512";
    let files = with_first(maker.record(command, &maker.scratch.path("marks"), "")?, "marks")?;
    let frames = maker.perf_cli("script -F ip,sym").succeeds().stdout;
    let sampled = frames.split_whitespace().collect();
    let input = Input::File(go_regions(&files[0].1, &sampled)?);
    Ok(vec![Subject::new("go", files, input, READ_GO)])
}

pub(super) fn ebpf_objects(maker: &Maker) -> Result<Vec<Subject>> {
    let subject = |(name, source)| {
        let options = ebpf::Options { flags: vec!["-DLINKAGE=".into()], build_id: None };
        let object = ebpf::compile(source, &maker.scratch.path(""), &options)?;
        let files = vec![("a.o".to_owned(), fs::read(object)?)];
        Subject::elf(name, files, &["bpf inspect a.o", "bpf inspect --json a.o"])
    };
    let sources = [
        ("bpf-maps", "crates/bpf-loader/tests/c/maps.c"),
        ("bpf-core", "crates/bpf-loader/tests/c/core.c"),
        ("bpf-uprobe", "examples/ebpf/stdout_uprobe.c"),
        ("bpf-output", "examples/ebpf/stdout.c"),
    ];
    sources.into_iter().map(subject).collect()
}
