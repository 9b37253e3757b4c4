//! Full buffers are reported when they cost samples, and only then.

use harness::{
    Command, HOT_TRACEPOINT, Need, Peer, Scratch, allowed_cpus, compile, needs, workload,
};
use serde_json::Value;

#[test]
fn a_late_timer_is_not_taken_for_a_full_buffer() {
    needs!(Need::PerfEvents, Need::CCompiler);
    // All the samples together take 320 KB of a buffer's 512.
    let record = "record -e task-clock:u -F 20000 -m 128";
    let scratch = Scratch::new();
    let outcome = scratch.perf_cli(record).arg(workload("hot.c")).words("--millis 400").succeeds();
    assert!(!outcome.stderr.contains("lost"), "{outcome}");
}

#[test]
fn samples_that_find_the_buffer_full_until_the_end_are_counted() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let stall = r#"kill -STOP $PPID; "$0" --millis 300; kill -CONT $PPID"#;
    let record = scratch.perf_cli("record -e task-clock:u --call-graph dwarf -m 32 sh -c");
    record.arg(stall).arg(workload("hot.c")).succeeds().assert_stderr_has("lost");
    scratch.perf_cli("report --stats").succeeds().assert_stdout_has("LOST");
}

/// The count of the finding with this code in the account of a file.
fn finding(scratch: &Scratch, file: &str, code: &str) -> Option<u64> {
    let account = scratch.perf_cli(&format!("report --health --json -i {file}")).succeeds();
    let account: Value = serde_json::from_str(&account.stdout).unwrap();
    let mut findings = account["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["code"] == code)?["count"].as_u64()
}

fn samples(scratch: &Scratch, file: &str) -> u64 {
    scratch.perf_cli(&format!("script -F time -i {file}")).succeeds().stdout.lines().count() as u64
}

/// Keeps `unwatched.c` on one CPU, and so in one buffer.
fn unwatched(recorder: Command, words: &str) -> Command {
    let cpu = allowed_cpus()[0];
    recorder.words(&format!("-- taskset -c {cpu}")).arg(workload("unwatched.c")).words(words)
}

#[test]
fn a_library_that_is_loaded_while_the_buffer_is_full_gets_its_own_names() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let libraries = ["first", "second"]
        .map(|name| compile("cc", "unwatched.c", &format!("-O1 -shared -fPIC -DNAME=in_{name}")));
    let record = unwatched(scratch.perf_cli("record -m 1 -e task-clock:u"), "swap");
    let said = record.args(libraries).succeeds();
    assert!(said.stderr.contains("lost") && !said.stderr.contains("doubtful"), "{said}");
    for reader in
        [scratch.perf_cli("script -F ip,sym"), scratch.peer(Peer::Perf7, "script -F ip,sym")]
    {
        let text = reader.succeeds().stdout;
        let last_of_first = text.rfind("in_first").expect("the first library ran");
        assert!(text.find("in_second").is_some_and(|at| at > last_of_first), "{text}");
    }
    assert_eq!(finding(&scratch, "perf.data", "doubtful_names"), None);
}

#[test]
fn names_after_lost_mappings_are_doubtful_until_the_buffers_are_larger() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let record = |flags: &str| {
        let recorder = scratch.perf_cli(&format!("record {flags} -e {HOT_TRACEPOINT}"));
        unwatched(recorder, "maps 20000").succeeds()
    };
    record("-m 16").assert_stderr_has("are doubtful").assert_stderr_has("larger buffers (-m)");
    assert_eq!(finding(&scratch, "perf.data", "doubtful_names"), Some(3));
    let lines = scratch.perf_cli("export --format jsonl").succeeds().stdout;
    let marks = lines.lines().map(|line| line.contains(r#""doubtful":true"#));
    assert_eq!(Vec::from_iter(marks), [false, true, true, true]);

    assert!(!record("-m 16M").stderr.contains("warning"));
    assert_eq!(finding(&scratch, "perf.data", "doubtful_names"), None);
}

#[test]
fn any_loss_in_perfs_own_recording_casts_doubt_on_names() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let stall = r#"kill -STOP $PPID; "$0" --millis 100; kill -CONT $PPID; "$0" --millis 300"#;
    // The kernel tells of a loss with the next record of that CPU, so the work must stay there.
    let words = "record -m 1 -e task-clock:u -o perf.data taskset -c 0 sh -c";
    scratch.peer(Peer::Perf7, words).arg(stall).arg(workload("hot.c")).succeeds();
    assert!(finding(&scratch, "perf.data", "doubtful_names").is_some());
    scratch.perf_cli(words).arg(stall).arg(workload("hot.c")).succeeds().assert_stderr_has("lost");
    assert_eq!(finding(&scratch, "perf.data", "doubtful_names"), None);
}

#[test]
fn a_loss_that_perf_states_only_at_its_end_casts_doubt_on_every_name() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::TwoCpus, Peer::Perf7);
    let (scratch, cpus) = (Scratch::new(), allowed_cpus());
    // Nothing runs on the second CPU after its buffer has filled, so it gets no LOST record.
    let stall =
        format!(r#"kill -STOP $PPID; taskset -c {} "$0" --millis 100; kill -CONT $PPID"#, cpus[1]);
    let words = format!("record -m 1 -e task-clock:u -o perf.data taskset -c {} sh -c", cpus[0]);
    scratch.peer(Peer::Perf7, &words).arg(&stall).arg(workload("hot.c")).succeeds();
    let all = samples(&scratch, "perf.data");
    assert_eq!(finding(&scratch, "perf.data", "doubtful_names"), Some(all));
}

#[test]
fn each_file_of_a_series_has_its_own_losses() {
    needs!(Need::Tracepoints, Need::CCompiler);
    const CALLS: u64 = 5000;
    for flags in ["", "-z", "--call-graph unwind,1024"] {
        let scratch = Scratch::new();
        let words = format!("record -m 8 --switch-output {flags} -e {HOT_TRACEPOINT}");
        let mut record = unwatched(scratch.perf_cli(&words), &format!("bursts {CALLS}")).spawn();
        for burst in 1..=3 {
            let line = record.wait_for_line(&format!("burst {burst} "));
            record.wait_for_lines("Dump", burst);
            scratch.command("kill").arg("-USR1").arg(line.rsplit(' ').next().unwrap()).succeeds();
        }
        let said = record.wait();
        let (mut counts, mut lost_in_all) = (Vec::new(), 0);
        for file in said.stderr.split_whitespace().filter(|word| word.starts_with("perf.data.2")) {
            let lost = finding(&scratch, file, "lost").unwrap_or(0);
            counts.push(samples(&scratch, file) + lost);
            lost_in_all += lost;
        }
        assert_eq!(counts, [CALLS, CALLS, CALLS, 0], "{flags}");
        said.assert_stderr_has(&format!("{lost_in_all} records were lost"));
    }
}

#[test]
fn larger_buffers_or_fewer_samples_end_a_loss_as_advised() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let stall = r#"kill -STOP $PPID; "$0" --calls 5000 --millis 1; kill -CONT $PPID"#;
    let record = |flags: &str| {
        let record = scratch.perf_cli(&format!("record {flags} -e {HOT_TRACEPOINT} sh -c"));
        record.arg(stall).arg(workload("hot.c")).succeeds()
    };
    record("-m 8")
        .assert_stderr_has("larger buffers (-m)")
        .assert_stderr_has("less often (-F, --count)");
    let lost = finding(&scratch, "perf.data", "lost").unwrap();
    assert_eq!(samples(&scratch, "perf.data") + lost, 5000);
    // Each CPU counts its own hits, and may be left with a part of a period.
    for (remedy, expected) in [("-m 256", 5000..=5000), ("-m 8 -c 50", 90..=100)] {
        assert!(!record(remedy).stderr.contains("lost"), "{remedy}");
        assert_eq!(finding(&scratch, "perf.data", "lost"), None);
        assert!(expected.contains(&samples(&scratch, "perf.data")), "{remedy}");
    }
    let too_small = scratch.perf_cli("record -m 4 --call-graph unwind true").fails();
    too_small.assert_stderr_has("cannot hold one sample");
}

#[test]
fn an_unwinder_that_falls_behind_asks_for_fewer_samples_and_not_for_larger_buffers() {
    needs!(Need::PerfEvents, Need::CCompiler);
    // Nothing takes the unwinder's output until the workload is done, however fast it is.
    let held_up = r#"rm -f done
        $PERF_CLI record -e page-faults:u -c "$2" -m 64M --call-graph unwind -o - -- \
            sh -c '"$0" faults 400000; touch done' "$1" |
            { until [ -e done ]; do sleep 0.05; done; cat >perf.data; }"#;
    let scratch = Scratch::new();
    let record = |count| scratch.shell(held_up).arg(workload("unwatched.c")).arg(count).succeeds();
    let said = record("1");
    said.assert_stderr_has("sample less often (-F, --count)");
    assert!(!said.stderr.contains("larger buffers"), "{said}");
    assert!(!record("100").stderr.contains("lost"));
    assert!(samples(&scratch, "perf.data") >= 3990);
}
