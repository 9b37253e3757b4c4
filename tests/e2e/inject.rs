//! `inject`, judged by what the real perfs make of its output.

use std::collections::BTreeSet;
use std::fs;

use harness::{Arch, Need, Peer, Scratch, compile, needs, workload};
use perfdata_format::{Container, CpuTopology, Reader, RecordKind, Writer};

const RECORD: &str = "record -q -e cpu-clock:u -F 2000";
const SAMPLES: &str = "script -F comm,tid,time,ip,sym";

fn text_of(scratch: &Scratch, peer: Peer, words: &str, file: &str) -> String {
    let text = scratch.peer(peer, words).args(["-i", file]).succeeds().stdout;
    assert!(!text.is_empty(), "{peer} shows nothing in {file}");
    text
}

fn record_spinning(scratch: &Scratch, flags: &str) {
    let spin = "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done";
    scratch.perf_cli(RECORD).words(flags).args(["--", "sh", "-c", spin]).succeeds();
}

fn record_jit(scratch: &Scratch, flags: &str) {
    scratch.perf_cli(RECORD).words(flags).arg(workload("jit.c")).words("dump .").succeeds();
}

/// The distinct `THREAD=FUNCTION` of the samples in the files that `--jit` writes.
fn jit_names(script: &str) -> String {
    let lines = script.lines().filter(|line| line.contains("/jitted-"));
    let words = lines.map(|line| line.split_whitespace().collect::<Vec<_>>());
    let pairs: BTreeSet<_> = words.map(|words| format!("{}={}", words[0], words[2])).collect();
    Vec::from_iter(pairs).join(" ")
}

#[test]
fn a_copy_is_decompressed_in_either_form() {
    needs!(Need::PerfEvents, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    record_spinning(&scratch, "-z -g");
    scratch.perf_cli("inject -i perf.data -o file.data").succeeds().assert_quiet();
    scratch.shell("$PERF_CLI inject <perf.data >pipe.data").succeeds().assert_quiet();
    scratch.shell("cat pipe.data | $PERF_CLI inject -b -o back.data").succeeds().assert_quiet();
    let expected = text_of(&scratch, Peer::Perf7, SAMPLES, "perf.data");
    for (file, is_pipe) in [("file.data", false), ("pipe.data", true), ("back.data", false)] {
        let mut reader = Reader::open(scratch.path(file)).unwrap();
        assert_eq!(matches!(reader.container(), Container::Pipe { .. }), is_pipe, "{file}");
        while let Some(block) = reader.next_block().unwrap() {
            assert!(block.records().all(|record| record.kind() != RecordKind::COMPRESSED));
        }
        assert_eq!(text_of(&scratch, Peer::Perf7, SAMPLES, file), expected, "{file}");
    }
    let times = |file| text_of(&scratch, Peer::Perf6, "script -F time", file);
    assert_eq!(times("file.data"), times("perf.data"));
}

#[test]
fn perf_reads_a_pipe_that_was_made_of_a_file_with_the_oldest_topology() {
    needs!(Need::PerfEvents, Peer::Perf7);
    let scratch = Scratch::new();
    record_spinning(&scratch, "-g");
    let expected = text_of(&scratch, Peer::Perf7, SAMPLES, "perf.data");
    // One more list changes whether the section ends on the edge of a word.
    for lists in 1..=2 {
        let mut reader = Reader::open(scratch.path("perf.data")).unwrap();
        let (mut metadata, mut topology) = (reader.metadata().clone(), CpuTopology::default());
        (topology.sockets, topology.cores) = (vec!["0".into()], vec!["0".into(); lists]);
        metadata.features.cpu_topology = Some(topology);
        let old = fs::File::create(scratch.path("old.data")).unwrap();
        let mut writer = Writer::file(old, metadata).unwrap();
        while let Some(block) = reader.next_block().unwrap() {
            writer.write_bytes(block.bytes()).unwrap();
        }
        writer.finish().unwrap();
        scratch.shell("$PERF_CLI inject -i old.data >pipe.data").succeeds();
        assert_eq!(text_of(&scratch, Peer::Perf7, SAMPLES, "pipe.data"), expected, "{lists}");
    }
}

#[test]
fn the_input_is_never_replaced_and_a_failure_leaves_no_output() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    record_spinning(&scratch, "-g");
    let before = scratch.read("perf.data");
    fs::hard_link(scratch.path("perf.data"), scratch.path("link")).unwrap();
    for rest in ["-i perf.data -o ./perf.data", "-i perf.data -o link", "-o perf.data <perf.data"] {
        scratch
            .shell(&format!("$PERF_CLI inject -b {rest}"))
            .fails()
            .assert_stderr_has("would alter");
    }
    assert_eq!(scratch.read("perf.data"), before);
    scratch.perf_cli("inject -i absent -o out").fails().assert_stderr_has("cannot read absent");
    scratch.perf_cli("inject --aslr -o out").fails().assert_stderr_has("flag of `perf inject`");
    scratch.perf_cli("inject -i perf.data -o /dev/full").fails().assert_stderr_has("cannot write");
    assert!(!scratch.path("out").exists());
}

#[test]
fn build_ids_are_those_that_perf_adds() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let record = scratch.peer(Peer::Perf7, RECORD).words("-B -N --no-buildid-mmap");
    record.arg(workload("jit.c")).words("dump .").succeeds();
    let table = |file: &str| -> BTreeSet<_> {
        let reader = Reader::open(scratch.path(file)).unwrap();
        let entries = reader.metadata().features.build_ids.iter().flatten();
        let files = entries.filter(|entry| entry.filename.starts_with(b"/"));
        files.map(|entry| (entry.filename.clone(), entry.build_id.clone())).collect()
    };
    assert!(table("perf.data").is_empty());
    for flag in ["-b", "--buildid-all"] {
        scratch.perf_cli("inject -i perf.data -o ours.data").arg(flag).succeeds().assert_quiet();
        scratch.peer(Peer::Perf7, "inject -i perf.data -o theirs.data").arg(flag).succeeds();
        assert_eq!(table("ours.data"), table("theirs.data"), "{flag}");
    }
    assert!(table("ours.data").len() >= 3, "the program, the loader and the C library");
}

#[test]
fn every_reader_names_reused_and_moved_code_without_the_dump() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    const EXPECTED: &str = "first=first second=second third=third";
    const SCRIPT: &str = "script -F comm,ip,sym,dso";
    let scratch = Scratch::new();
    record_jit(&scratch, "-N");
    let direct = scratch.perf_cli(SAMPLES).succeeds().stdout;
    scratch.perf_cli("inject --jit -i perf.data -o jit.data").succeeds().assert_quiet();
    scratch.shell("rm jit-*.dump").succeeds();
    for peer in Peer::ALL {
        assert_eq!(jit_names(&text_of(&scratch, peer, SCRIPT, "jit.data")), EXPECTED, "{peer}");
    }
    assert_eq!(scratch.perf_cli(SAMPLES).words("-i jit.data").succeeds().stdout, direct);
}

#[test]
fn the_names_of_node_are_those_that_perfs_own_inject_gives() {
    needs!(Need::PerfEvents, Need::Node, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    scratch
        .write("fib.js", "function fib(n) {\n  return n < 2 ? n : fib(n-1) + fib(n-2)\n}\nfib(35)");
    scratch.peer(Peer::Perf6, RECORD).words("-N -g -k mono node --perf-prof fib.js").succeeds();
    for peer in Peer::ALL {
        scratch.peer(peer, "inject --jit -i perf.data -o theirs.data").succeeds();
        let theirs = text_of(&scratch, peer, "script -F time,ip,sym", "theirs.data");
        scratch.shell("rm -rf jitted-*.so .debug").succeeds();
        scratch.perf_cli("inject --jit -i perf.data -o ours.data").succeeds();
        assert!(theirs.contains("fib.js"));
        assert_eq!(text_of(&scratch, peer, "script -F time,ip,sym", "ours.data"), theirs, "{peer}");
    }
    let lines_in = |file| {
        let script = scratch.perf_cli("script -G -F ip,srcline -i").arg(file).succeeds().stdout;
        script.lines().filter(|line| line.contains("fib.js:")).collect::<String>()
    };
    assert_eq!(lines_in("ours.data"), lines_in("perf.data"));
}

#[test]
fn the_unwind_tables_of_a_dump_are_in_the_files() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let scratch = Scratch::new();
    let program = compile("cc", "jit_trampoline.c", "-O2 -fomit-frame-pointer");
    scratch.perf_cli(RECORD).words("-N --call-graph dwarf").arg(program).succeeds();
    scratch.perf_cli("inject --jit -i perf.data -o jit.data").succeeds().assert_quiet();
    scratch.shell("rm jit-*.dump").succeeds();
    let folded = scratch.perf_cli("export --format folded -i jit.data").succeeds();
    folded.assert_stdout_has(";main;trampoline;spin");
}

#[test]
fn another_clock_or_a_lost_dump_is_a_warning() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    record_jit(&scratch, "-N -k realtime");
    let inject = || scratch.perf_cli("inject -j -i perf.data -o jit.data").succeeds();
    inject().assert_stderr_has("-k mono");
    let script = text_of(&scratch, Peer::Perf7, "script -F comm,ip,sym,dso", "jit.data");
    assert!(jit_names(&script).ends_with("third=third"), "{script}");
    scratch.shell("rm jit-*.dump").succeeds();
    inject().assert_stderr_has("stays unnamed");
}

#[test]
fn converted_stacks_are_the_unwound_ones() {
    needs!(Need::PerfEvents, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    record_spinning(&scratch, "--call-graph dwarf");
    scratch.perf_cli("inject --convert-callchain -i perf.data -o chains.data").succeeds();
    let folded = |file| scratch.perf_cli("export --format folded -i").arg(file).succeeds().stdout;
    assert_eq!(folded("chains.data"), folded("perf.data"));
    assert!(scratch.read("chains.data").len() * 4 < scratch.read("perf.data").len());
    for peer in Peer::ALL {
        let script = text_of(&scratch, peer, "script -F ip,sym", "chains.data");
        assert!(script.contains("__libc_start"), "{peer}: {script}");
    }
    let again = scratch.perf_cli("inject --convert-callchain -i chains.data -o same.data");
    again.succeeds().assert_stderr_has("--call-graph dwarf");
}

#[test]
fn waits_are_merged_into_switches_as_perf_merges_them() {
    needs!(Need::Root, Need::Tracepoints, Peer::Perf7);
    let scratch = Scratch::new();
    // The other statistics need a setting that is the whole machine's.
    let events = "sched:sched_switch,sched:sched_stat_runtime,sched:sched_process_exit,faults";
    let naps = "sleep 0.01; sleep 0.01; sleep 0.01";
    scratch.perf_cli("record -g -e").args([events, "sh", "-c", naps]).succeeds();
    scratch.perf_cli("inject -s -i perf.data -o ours.data").succeeds().assert_quiet();
    scratch.peer(Peer::Perf7, "inject -s -i perf.data -o perfs.data").succeeds();
    let samples =
        |file| text_of(&scratch, Peer::Perf7, "script -F tid,time,period,event,ip --ns", file);
    let ours = samples("ours.data");
    assert!(ours.contains("sched:sched_switch") && !ours.contains("sched_stat"), "{ours}");
    assert_eq!(ours, samples("perfs.data"));

    record_spinning(&scratch, "");
    let lacking = scratch.perf_cli("inject -s -i perf.data -o none.data").fails();
    lacking.assert_stderr_has("record with `-g -e sched:sched_switch,sched:sched_stat_sleep`");
}
