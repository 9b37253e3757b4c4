//! Our text is perf 7.3's, on recordings that perf 7.3 made.

use harness::{HOT_TRACEPOINT, Need, Outcome, Peer, Scratch, needs, workload};

/// Records `hot.c` with perf, and compares what each command prints.
#[track_caller]
pub(super) fn check(record: &str, commands: &[&str]) {
    let scratch = Scratch::new();
    let recorder = scratch.peer(Peer::Perf7, &format!("record {record}")).arg(workload("hot.c"));
    let recorded = recorder.words("--fork --millis 30 --calls 3").succeeds();
    if record.contains("-o -") {
        scratch.write("perf.data", recorded.stdout_bytes);
    }
    compare(&scratch, record, commands);
}

#[track_caller]
fn compare(scratch: &Scratch, record: &str, commands: &[&str]) {
    let mut differences = String::new();
    for command in commands {
        let has_names = command.starts_with("script") || command.starts_with("report");
        let command = format!("{command} {}", if has_names { "--no-inline" } else { "" });
        let perf = comparable(&scratch.peer(Peer::Perf7, &command).succeeds().stdout);
        let ours = comparable(&scratch.perf_cli(&command).succeeds().stdout);
        assert!(!perf.is_empty(), "perf prints nothing for `{command}`");
        if let Some(line) = (0..perf.len().max(ours.len())).find(|&i| perf.get(i) != ours.get(i)) {
            let (perf, ours) = (perf.get(line), ours.get(line));
            differences += &format!("{command}, line {line}\nperf: {perf:?}\nours: {ours:?}\n");
        }
    }
    assert!(differences.is_empty(), "record {record}\n{differences}");
}

/// The lines, without perf's random tip and its temporary name for the vDSO.
fn comparable(text: &str) -> Vec<String> {
    const VDSO_COPY: &str = "/tmp/perf-vdso.so-XXXXXX";
    let text = text.split("#\n# (").next().unwrap().trim_end();
    let rename = |line: &str| match line.find(VDSO_COPY.trim_end_matches('X')) {
        Some(start) => line.replace(&line[start..start + VDSO_COPY.len()], "[vdso]"),
        None => line.to_owned(),
    };
    text.lines().map(rename).collect()
}

#[test]
fn fields() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u --sample-cpu -d -W --intr-regs --user-regs --",
        &[
            "script",
            "script -F comm,pid,tid,cpu,time,period,event",
            "script -F pid,ip,sym,symoff,dso,dsoff",
            "script -F tid,addr,weight,data_src",
            "script -F tid,iregs,uregs",
            "script -F +pid,-period",
            "script -F sw:comm,ip",
            "script -F tid,flags",
        ],
    );
}

#[test]
fn times_and_filters() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u --sample-cpu",
        &[
            "script --ns",
            "script --reltime",
            "script --deltatime",
            "script --time 0%-10%,50%-100%",
            "script --time 50%/2",
            "script --comms hot --dsos hot --symbols hot_leaf",
        ],
    );
}

#[test]
fn call_chains_in_every_form_of_recording() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check("-e cpu-clock:u -g", &["script", "script -G", "script --max-stack 2"]);
    for form in ["-z", "--threads", "-o -", "-z -o -"] {
        check(&format!("-e cpu-clock:u -g {form}"), &["script"]);
    }
}

#[test]
fn other_records() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u --switch-events --namespaces",
        &[
            "script --show-task-events",
            "script --show-mmap-events",
            "script --show-switch-events",
            "script --show-namespace-events",
        ],
    );
}

/// They are printed in the file's order, where perf loses the names of a process that changed CPU.
/// The recorder is pinned too, as a `taskset` under it would be sampled before it moves.
#[test]
fn round_records() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let record = "-e cpu-clock:u --switch-events --namespaces";
    let perf = Peer::Perf7.find().unwrap();
    let recorder = scratch.command("taskset").words("-c 0").arg(perf).arg("record");
    recorder.words(record).arg(workload("hot.c")).words("--fork --millis 30 --calls 3").succeeds();
    compare(&scratch, record, &["script --show-round-events"]);
}

#[test]
fn lost_records() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    // The recorder is stopped meanwhile, so its one page must overflow.
    let stall = r#"kill -STOP $PPID; "$0"; kill -CONT $PPID; "$0""#;
    let record = scratch.peer(Peer::Perf7, "record -m 1 -e cpu-clock:u taskset -c 0 sh -c");
    record.arg(stall).arg(workload("hot.c")).succeeds();
    let losses = |outcome: Outcome| -> Vec<String> {
        let lines = outcome.stdout.lines().filter(|line| line.contains("PERF_RECORD_LOST"));
        lines.map(str::to_owned).collect()
    };
    let perfs = losses(scratch.peer(Peer::Perf7, "script --show-lost-events").succeeds());
    assert!(!perfs.is_empty());
    assert_eq!(losses(scratch.perf_cli("script --show-lost-events").succeeds()), perfs);
}

#[test]
fn tracepoints_beside_samples() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    check(
        &format!("-e cpu-clock:u,sched:sched_process_fork,{HOT_TRACEPOINT}"),
        &["script", "script -F trace:event,trace -F sw:time,ip", "evlist", "evlist -v"],
    );
}

#[test]
fn reports_and_listings() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u",
        &[
            "report --stdio -S hot_leaf",
            "report --stdio -n --sort comm",
            "report --stdio --sort pid,dso --percent-limit 50",
            "report --stdio -c hot -d hot",
            "report --stdio -S hot_leaf --time 10%/2",
            "report --stats",
            "script --header",
            "evlist -F",
            "buildid-list",
        ],
    );
}

#[test]
fn a_group_that_its_leader_samples() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check("-e {cpu-clock,page-faults}:Su", &["script", "evlist -g", "evlist"]);
    check("-e {cpu-clock,page-faults} -o -", &["evlist"]);
}
