//! The scripts that perf ships print what they print under perf.

use harness::{HOT_CHAIN, Need, Peer, Scratch, needs, workload};

use super::{PERF7_PYTHON, assert_same_lines, ours, theirs, with_script};

/// Runs a script under the peer and under us, and gives the text that they agree on.
fn compare(scratch: &Scratch, peer: Peer, name: &str, arguments: &str) -> String {
    // Without Python's `audit`, perf has only numbers for system calls, and first says so.
    let source = format!(
        "import contextlib, io, os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
with contextlib.redirect_stdout(io.StringIO()):
    import Util
Util.syscall_name = str
exec(open({:?}).read())",
        peer.shipped_script(name)
    );
    scratch.write("numbered.py", source);
    let words = format!("--no-inline -s numbered.py {arguments}");
    let our_text = ours(scratch, &words).succeeds().stdout;
    assert_same_lines(our_text.lines(), theirs(scratch, peer, &words).reads().stdout.lines());
    our_text
}

#[test]
fn system_calls_are_counted() {
    needs!(Need::Python, Need::Tracepoints, Need::CCompiler);
    needs!(Peer::Perf6, Peer::Perf7, PERF7_PYTHON);
    let scratch = Scratch::new();
    let record =
        scratch.perf_cli("record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit -- sh -c");
    record.arg("$0 321; ! cat missing").arg(workload("reader.c")).succeeds();
    for peer in Peer::ALL {
        compare(&scratch, peer, "syscall-counts.py", "");
        compare(&scratch, peer, "syscall-counts-by-pid.py", "cat");
        assert!(compare(&scratch, peer, "failed-syscalls-by-pid.py", "").contains("ENOENT"));

        let counts = ours(&scratch, "-s").arg(peer.shipped_script("syscall-counts.py")).succeeds();
        let is_dup = |line: &str| line.split_whitespace().eq(["dup", "321"]);
        assert!(counts.stdout.lines().any(is_dup), "{}", counts.stdout);
    }
}

#[test]
fn futexes_are_timed() {
    needs!(Need::Python, Need::Tracepoints, Need::CCompiler);
    needs!(Peer::Perf6, Peer::Perf7, PERF7_PYTHON);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record -e syscalls:sys_enter_futex,syscalls:sys_exit_futex --");
    record.arg(workload("locks.c")).succeeds();
    for peer in Peer::ALL {
        assert!(compare(&scratch, peer, "futex-contention.py", "").contains("contended"));
    }
}

#[test]
fn stacks_are_collapsed() {
    needs!(Need::Python, Need::PerfEvents, Need::CCompiler);
    needs!(Peer::Perf6, Peer::Perf7, PERF7_PYTHON);
    let scratch = Scratch::new();
    scratch.perf_cli("record -g -e cpu-clock:u --").arg(workload("hot.c")).succeeds();
    for peer in Peer::ALL {
        // In the C library and the vDSO, each of the three chooses other names.
        let words = format!("--no-inline --symbols {} -s", HOT_CHAIN[0]);
        let run = |command: harness::Command| {
            let script = peer.shipped_script("stackcollapse.py");
            command.arg(script).words("-- --include-tid").reads().stdout
        };
        let our_text = run(ours(&scratch, &words));
        assert_same_lines(our_text.lines(), run(theirs(&scratch, peer, &words)).lines());
        assert!(our_text.contains(&format!("{};{} ", HOT_CHAIN[1], HOT_CHAIN[0])), "{our_text}");
    }
}

#[test]
fn tasks_are_analysed() {
    needs!(Need::Python, Peer::Perf7, PERF7_PYTHON);
    let scratch = with_script(2000, "");
    for arguments in
        ["", "-- --summary-extended --ns", "-- --extended-times --rename-comms-by-tids 1:a"]
    {
        let text = compare(&scratch, Peer::Perf7, "task-analyzer.py", arguments);
        assert!(text.lines().count() > 1000, "{text}");
    }
}

#[test]
fn the_database_export_is_refused_before_it_creates_anything() {
    needs!(Need::Python, Peer::Perf6);
    let scratch = with_script(10, "perf_db_export_mode = len('computed') > 0");
    let shipped = Peer::Perf6.shipped_script("export-to-sqlite.py");
    for script in [shipped, "s.py".into()] {
        let outcome = ours(&scratch, "-s").arg(script).arg("out.db").fails();
        outcome.assert_stderr_has("database-export").assert_stderr_has("export --format parquet");
        assert!(!scratch.path("out.db").exists());
    }
}

#[test]
fn perfs_other_modules_can_be_put_on_the_path() {
    needs!(Need::Python, Peer::Perf6);
    let source = "import importlib.util, Util
assert importlib.util.find_spec('SchedGui')
print(Util.nsecs_str(1500000000))";
    let scratch = with_script(10, source);
    ours(&scratch, "-s s.py").fails().assert_stderr_has("AssertionError");
    let folder = Peer::Perf6.shipped_script("Perf-Trace-Util/lib/Perf/Trace");
    let outcome = ours(&scratch, "-s s.py").env("PYTHONPATH", folder).succeeds();
    assert_eq!(outcome.stdout, "    1.500000000\n");
}

#[test]
fn the_modules_answer_as_perfs_do() {
    needs!(Need::Python, Peer::Perf7, PERF7_PYTHON);
    let source = "import os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
from Core import *
from EventClass import *
from Util import *
print('---')
for size in (8, 144, 176):
    event = create_event('name', 'comm', 'dso', 'symbol', bytes(range(size)))
    print(type(event).__name__, sorted(vars(event).items()), event.show())
print(PerfEvent.event_num, PebsEvent.pebs_num, PebsNHM.pebs_nhm_num)
define_flag_field('e', 'f', '|')
for value, name in (4, 'C'), (1, 'A'), (6, 'BC'), (0, 'none'), (24, 'DE'):
    define_flag_value('e', 'f', value, name)
    define_symbolic_value('e', 's', value, name)
stats = {}
for n in range(70):
    add_stats(stats, n % 2, n * n % 17)
    print(flag_str('e', 'f', n), symbol_str('e', 's', n), trace_flag_str(n), taskState(n), stats)
    print(strerror(-n), nsecs(n, 5), nsecs_nsecs(n << 30), avg(n, 4), n << 4 & FUTEX_CMD_MASK)";
    let scratch = with_script(10, source);
    let our_text = ours(&scratch, "-s s.py").succeeds().stdout;
    let their_text = theirs(&scratch, Peer::Perf7, "-s s.py").succeeds().stdout;
    assert_same_lines(our_text.lines(), their_text.lines().skip_while(|&line| line != "---"));
}
