//! Each mistake gets one message, with its cause and the next step.

use harness::{Command, Need, Scratch, needs};

#[track_caller]
fn refused(scratch: &Scratch, command: Command, expected: &str) {
    let outcome = command.fails();
    outcome.assert_stderr_has(expected);
    assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    assert!(!scratch.path("perf.data").exists() && !scratch.path("ran").exists(), "{outcome}");
}

#[test]
fn mistakes_stop_the_workload_from_running() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    for (flags, expected) in [
        ("-e task-clok", "did you mean 'task-clock'?"),
        ("-e cs --filter a>1", "unknown term 'a'"),
        (
            "-e cs --filter cpu>0",
            "PERF_SAMPLE_CPU, which the filter's term 'cpu' needs; add --sample-cpu",
        ),
        ("-e cs --filter ip>0||code_pgsz>0", "PERF_SAMPLE_CODE_PAGE_SIZE"),
        ("-e cs --filter mem_op==load", "PERF_SAMPLE_DATA_SRC"),
        ("-e bpf-output --filter ip>0", "cannot filter"),
        ("--filter a>1 -e cs", "put it after one"),
        ("-e cs -b", "branch stacks"),
        ("-e mem:0x1001/8:w", "multiple of the length"),
        ("-F 10 -c 10", "cannot be used with"),
        ("-F 0", "give 1 or more"),
        ("-F 9999999 --strict-freq", "ask for at most"),
        ("-p 2147483000", "no process or thread 2147483000"),
        ("-p firefox", "pgrep"),
        ("-C 60000", "CPU 60000 is not online"),
        ("-G app", "add -a"),
        ("-m 1T", "512K"),
        ("-z99", "from 1 to 22"),
        ("-k sundial", "monotonic_raw"),
        ("-I?", "available registers"),
        ("--call-graph dwarf,70000", "65528"),
        ("-o missing/perf.data", "its folder does not exist"),
        ("-o /dev/full", "No space left"),
        ("--aux-sample", "--aux-sample is a flag of `perf record`"),
    ] {
        refused(&scratch, scratch.perf_cli(&format!("record {flags} touch ran")), expected);
    }
}

#[test]
fn a_workload_that_cannot_run_is_explained() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.write("notes", "text");
    for (program, expected) in
        [("absent", "not in PATH"), ("./notes", "chmod +x"), ("ls -l", "separate words")]
    {
        refused(&scratch, scratch.perf_cli("record").arg(program), expected);
    }
}

#[test]
fn tracepoint_mistakes_show_what_exists() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    for (flags, expected) in [
        ("-e sched:sched_swich", "did you mean 'sched:sched_switch'?"),
        ("-e sched:sched_switch --filter pid==1", "prev_pid"),
    ] {
        refused(&scratch, scratch.perf_cli(&format!("record {flags} touch ran")), expected);
    }
}

#[test]
fn a_missing_privilege_comes_with_its_remedy() {
    needs!(Need::Root, Need::PerfEvents);
    let scratch = Scratch::new();
    let mut roots = scratch.shell("echo ready; exec sleep 300").spawn();
    roots.wait_for_line("ready");
    let attach = format!("record -p {} touch ran", roots.pid());
    refused(&scratch, scratch.perf_cli_unprivileged(&attach), "only your own processes");
    refused(&scratch, scratch.perf_cli_unprivileged("record -m 1G touch ran"), "ulimit -l");
    roots.signal(harness::Signal::SIGKILL);
    roots.wait();
}
