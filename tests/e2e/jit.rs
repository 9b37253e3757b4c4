//! Names for code that was made at run time.

use std::collections::BTreeSet;
use std::fs;

use harness::{Arch, Need, Outcome, Scratch, compile, needs, workload, workspace_dir};

const RECORD: &str = "record -e cpu-clock:u -F 2000";
const SCRIPT: &str = "script -F comm,ip,sym,dso";

/// Reads the recording, and removes the perf maps that its processes left in `/tmp`.
fn script_and_clean(scratch: &Scratch) -> Outcome {
    let outcome = scratch.perf_cli(SCRIPT).run();
    let maps = outcome.stdout.lines().filter_map(|line| line.rsplit_once(" (/tmp/perf-"));
    for name in maps.map(|(_, rest)| rest.trim_end_matches(')')).collect::<BTreeSet<_>>() {
        _ = fs::remove_file(format!("/tmp/perf-{name}"));
    }
    outcome.assert_status(0);
    outcome
}

/// The distinct `THREAD=FUNCTION` of the samples in JIT code.
fn names(script: &Outcome) -> String {
    let lines = script.stdout.lines().filter(|line| line.contains("(/tmp/perf-"));
    let words = lines.map(|line| line.split_whitespace().collect::<Vec<_>>());
    let pairs: BTreeSet<_> = words.map(|words| format!("{}={}", words[0], words[2])).collect();
    Vec::from_iter(pairs).join(" ")
}

const DUMPED: &str = "first=first second=second third=third";
const MAPPED: &str = "first=first second=second";

#[test]
fn reused_and_moved_code_has_the_name_of_its_time() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.perf_cli(RECORD).arg(workload("jit.c")).words("dump .").succeeds();
    assert_eq!(names(scratch.perf_cli(SCRIPT).succeeds().assert_quiet()), DUMPED);
    let report = scratch.perf_cli("report --stdio --sort sym").succeeds();
    for name in ["[.] first", "[.] second", "[.] third"] {
        assert_eq!(report.stdout.matches(name).count(), 1, "{}", report.stdout);
    }
}

#[test]
fn another_clock_gives_the_last_names_and_one_warning() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let twice = scratch.perf_cli(RECORD).words("-k realtime -- sh -c");
    twice.arg("$0 dump . && $0 dump .").arg(workload("jit.c")).succeeds();
    let script = scratch.perf_cli(SCRIPT).succeeds();
    assert_eq!(names(&script), "first=third second=second second=third third=third");
    assert_eq!(script.stderr.matches("-k mono").count(), 1, "{}", script.stderr);
}

#[test]
fn a_perf_map_names_code_in_a_memfd_or_a_transient_file() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for place in ["-", "shm", "shared", "private"] {
        if place != "-" {
            needs!(Need::Root);
        }
        let scratch = Scratch::new();
        scratch.perf_cli(RECORD).arg(workload("jit.c")).args(["map", place, "seen"]).succeeds();
        assert_eq!(names(script_and_clean(&scratch).assert_quiet()), MAPPED, "{place}");
    }
}

#[test]
fn names_outlive_the_removal_of_a_map_or_a_dump() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (arguments, expected) in [("dump .", DUMPED), ("map -", MAPPED)] {
        let scratch = Scratch::new();
        scratch.perf_cli(RECORD).arg(workload("jit.c")).words(arguments).succeeds();
        script_and_clean(&scratch);
        scratch.shell("rm -f jit-*.dump").succeeds();
        assert_eq!(names(&scratch.perf_cli(SCRIPT).succeeds()), expected);
    }
}

#[test]
fn a_dumps_unwind_tables_lead_through_code_that_keeps_no_frame_pointer() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let scratch = Scratch::new();
    let program = compile("cc", "jit_trampoline.c", "-O2 -fomit-frame-pointer");
    scratch.perf_cli(RECORD).words("--call-graph dwarf").arg(program).succeeds();
    let folded = scratch.perf_cli("export --format folded").succeeds().stdout;
    let spinning = Vec::from_iter(folded.lines().filter(|line| line.contains(";spin")));
    let is_whole =
        |line: &&str| line.contains(";_start;") && line.contains(";main;trampoline;spin");
    assert!(!spinning.is_empty() && spinning.iter().all(is_whole), "{folded}");
}

#[test]
fn a_dumps_lines_are_those_of_the_source() {
    needs!(Need::PerfEvents, Need::Node);
    let scratch = Scratch::new();
    scratch.write("a.js", "function spin(n) {\n\n  for (let i = 0; i < 3e8; i++) n = (n * 31 + i) | 0;\n\n  return n;\n}\nspin(1);\n");
    // Node.js 20 can garble a script's name in its dump, unless that is a literal.
    let run = "vm.runInThisContext(fs.readFileSync('a.js', 'utf8'), { filename: 'a.js' })";
    scratch.perf_cli(RECORD).words("-- node --perf-prof -e").arg(run).succeeds();
    let script = scratch.perf_cli("script -F ip,sym,srcline").succeeds().stdout;
    let lines = Vec::from_iter(script.lines());
    let places =
        lines.windows(2).filter(|pair| pair[0].contains("*spin")).map(|pair| pair[1].trim());
    let (in_loop, elsewhere): (Vec<_>, Vec<_>) = places.partition(|&place| place == "a.js:3");
    assert!(in_loop.len() > 20 * elsewhere.len(), "{} and {elsewhere:?}", in_loop.len());
}

/// A shell command that runs the workload as process 1, with a `/tmp` of its own.
fn in_container(arguments: &str) -> String {
    format!("unshare -mpf sh -c 'mount -t tmpfs none /tmp && exec ./jit {arguments}'")
}

#[test]
fn names_outlive_a_container() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    for (arguments, expected) in [("dump /tmp seen", DUMPED), ("map - seen", MAPPED)] {
        let scratch = Scratch::new();
        scratch.copy_in(workload("jit.c"));
        scratch.perf_cli(RECORD).words("-- sh -c").arg(in_container(arguments)).succeeds();
        assert_eq!(names(&scratch.perf_cli(SCRIPT).succeeds()), expected);
    }
}

#[test]
fn a_running_container_needs_no_copies() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    for (arguments, expected) in [("dump /tmp stay", DUMPED), ("map - stay", MAPPED)] {
        let scratch = Scratch::new();
        scratch.copy_in(workload("jit.c"));
        let start = in_container(arguments);
        let start =
            format!("{start} >log 2>&1 & until [ -e staying -o -s log ]; do sleep 0.05; done");
        scratch.perf_cli(RECORD).words("-N -- sh -c").arg(start).succeeds();
        assert!(!scratch.path(".debug").exists());
        assert_eq!(names(&scratch.perf_cli(SCRIPT).succeeds()), expected);
    }
}

#[test]
fn node_is_named_from_either_file() {
    needs!(Need::PerfEvents, Need::Node);
    let program = "function spin(n) { for (let i = 0; i < 1e8; i++) n = (n * 31 + i) | 0; return n } \
                   console.log(spin(1))";
    for flag in ["--perf-prof", "--perf-basic-prof"] {
        let scratch = Scratch::new();
        scratch.perf_cli(RECORD).args(["--", "node", flag, "-e", program]).succeeds();
        script_and_clean(&scratch).assert_quiet().assert_stdout_has("*spin");
    }
}

#[test]
fn a_jvm_is_named_from_its_perf_map() {
    needs!(Need::PerfEvents, Need::Jdk);
    let scratch = Scratch::new();
    let source = workspace_dir().join("tests/workloads/Hot.java");
    scratch.command("javac").words("-J-XX:TieredStopAtLevel=1 -d .").arg(source).succeeds();
    let java =
        "-- java -Xbatch -XX:-Inline -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot";
    scratch.perf_cli(RECORD).words(java).succeeds();
    script_and_clean(&scratch).assert_quiet().assert_stdout_has("long Hot.spin(long)");
}
