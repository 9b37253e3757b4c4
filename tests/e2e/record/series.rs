//! Long recordings: `--switch-output`, `--overwrite`, `--max-size` and `--aio`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use harness::{Need, Peer, Scratch, Signal, needs, workload};

use super::assert_hot;

/// The completed files, oldest first.
fn parts(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(".")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut parts: Vec<_> = names.filter(|name| name.starts_with("perf.data.2")).collect();
    parts.sort();
    assert!(parts.iter().all(|name| name.len() == "perf.data.".len() + 16), "{parts:?}");
    parts
}

/// The numbers that `hot --calls` passed, as a file has them.
fn calls(scratch: &Scratch, file: &str) -> Vec<u64> {
    let text = scratch.perf_cli(&format!("script -F trace -i {file}")).succeeds().stdout;
    let number = |line: &str| u64::from_str_radix(line.rsplit("0x").next().unwrap().trim(), 16);
    text.lines().map(|line| number(line).unwrap()).collect()
}

const CALLS: &str = "-e syscalls:sys_enter_sched_get_priority_max";

#[test]
fn every_file_of_a_series_names_its_samples_alone() {
    needs!(Need::FullRun, Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for (flags, mode) in [("-g", "--fork"), ("--call-graph unwind --aio", "--thread"), ("-z", "")] {
        let scratch = Scratch::new();
        let record = scratch.perf_cli(&format!("record {flags} --switch-output=1B --"));
        let outcome = record.arg(workload("hot.c")).words(mode).words("--millis 900").succeeds();
        outcome.assert_stderr_has("perf.data.<timestamp>");
        assert!(!scratch.path("perf.data").exists());

        let (mut samples, mut hot_files) = (0, 0);
        for part in parts(&scratch) {
            outcome.assert_stderr_has(&format!("[ perf record: Dump {part} ]"));
            assert_eq!(scratch.path(&part).metadata().unwrap().permissions().mode() & 0o777, 0o600);
            let words = format!("script -G -F comm,tid,time,ip,dso -i {part}");
            let ours = scratch.perf_cli(&words).succeeds().stdout;
            for peer in Peer::ALL {
                let theirs = scratch.peer(peer, &words).reads().stdout;
                let [ours, theirs] = [&ours, &theirs].map(|text| text.matches("/hot)").count());
                assert_eq!(ours, theirs, "{peer} on {part} of {flags}");
            }
            assert!(!ours.lines().any(|line| line.trim_start().starts_with(':')), "{ours}");
            samples += ours.lines().count();
            hot_files += usize::from(ours.contains("/hot)"));
        }
        outcome.assert_stderr_has(&format!("({samples} samples)"));
        assert!(hot_files >= 3, "{flags}: {outcome}");
    }
}

#[test]
fn a_series_has_each_event_once_and_keeps_as_many_files_as_asked() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let twice = r#""$0" --calls 500 --millis 1; sleep 1.5; "$0" --calls 500 --millis 1"#;
    let record = |scratch: &Scratch, flags: &str| {
        let record = scratch.perf_cli(&format!("record {CALLS} {flags} sh -c"));
        record.arg(twice).arg(workload("hot.c")).succeeds();
        parts(scratch)
    };
    let scratch = Scratch::new();
    let all = record(&scratch, "--switch-output=1s");
    assert!(all.len() >= 2, "{all:?}");
    let seen: Vec<_> = all.iter().flat_map(|part| calls(&scratch, part)).collect();
    assert!(seen.into_iter().eq((0..500).chain(0..500)));
    assert_eq!(record(&Scratch::new(), "--switch-output=1s --switch-max-files 1").len(), 1);
}

#[test]
fn a_flight_recorder_gives_the_latest_events_of_a_program_that_is_gone() {
    needs!(Need::Tracepoints, Need::CCompiler);
    // Each run's events fit one buffer and take a third of it, so all are twice what is kept.
    let scratch = Scratch::new();
    let cpus = scratch.command("getconf").arg("_NPROCESSORS_ONLN").succeeds().stdout;
    let count = 6 * cpus.trim().parse::<usize>().unwrap();
    let runs = format!(
        "for n in $(seq {count}); do ./hot --calls 1000 --millis 1; sleep 0.25; done
        ./hot --calls 77 --millis 1; rm hot; echo gone; exec sleep 300"
    );
    scratch.copy_in(workload("hot.c"));
    let record = scratch.perf_cli(&format!("record --overwrite -m 64 {CALLS} -g sh -c"));
    let mut record = record.arg(runs).spawn();
    record.wait_for_line("gone");
    assert!(scratch.read("perf.data").len() < 64 << 10, "samples were written unasked");
    record.signal(Signal::SIGUSR2);
    record.wait_for_line("Dump");
    record.ctrl_c();
    record.wait();

    let [dump] = &parts(&scratch)[..] else { panic!("one signal gives one file") };
    let text = scratch.perf_cli(&format!("script -F comm,ip,dso -i {dump}")).succeeds().stdout;
    assert!(
        text.split("\n\n").all(|sample| sample.trim().is_empty() || sample.starts_with("hot")),
        "{text}"
    );
    assert!(
        text.split("\n\n").all(|sample| sample.trim().is_empty() || sample.contains("libc")),
        "{text}"
    );
    let seen = calls(&scratch, dump);
    assert!(seen.ends_with(&(0..1000).chain(0..77).collect::<Vec<_>>()));
    assert!(seen.len() < count * 1000, "nothing was overwritten");
    assert!(calls(&scratch, "perf.data").is_empty());
}

#[test]
fn a_flight_recorder_writes_at_the_end_too() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["--overwrite", "--overwrite --call-graph unwind", "--aio=4", "--aio -z"] {
        let scratch = Scratch::new();
        scratch.perf_cli(&format!("record {flags} --")).arg(workload("hot.c")).succeeds();
        assert_hot(&scratch);
    }
}

#[test]
fn a_size_limit_ends_the_recording_and_its_workload() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["", "--call-graph unwind"] {
        let scratch = Scratch::new();
        let record = scratch.perf_cli(&format!("record --max-size 40K {flags} --"));
        let outcome = record.arg(workload("hot.c")).words("--millis 600000").succeeds();
        outcome.assert_stderr_has("size limit reached");
        assert!(scratch.read("perf.data").len() >= 40 << 10);
        assert_hot(&scratch);
    }
}

#[test]
fn a_failed_write_on_another_thread_is_an_error() {
    needs!(Need::PerfEvents);
    let outcome = Scratch::new().perf_cli("record --aio -o /dev/full true").fails();
    outcome.assert_stderr_has("/dev/full");
}

#[test]
fn what_cannot_be_a_series_is_refused() {
    needs!(Need::PerfEvents);
    for (flags, reason) in [
        ("--overwrite -o -", "need files"),
        ("--switch-output=5", "a size such as 100M"),
        ("--switch-output=5M --overwrite", "no file grows"),
        ("--switch-max-files 2", "add --switch-output"),
        ("--max-size 10", "with its unit"),
    ] {
        Scratch::new().perf_cli(&format!("record {flags} true")).fails().assert_stderr_has(reason);
    }
}
