//! The flags that perf's users and their tools give from habit.

use std::collections::BTreeSet;

use harness::{Arch, Need, Peer, Scratch, Signal, needs, perf_cli, workload};

use super::assert_hot;

fn completed_files(scratch: &Scratch) -> Vec<String> {
    scratch.shell("ls -d perf.data.2*").succeeds().stdout.lines().map(str::to_owned).collect()
}

#[test]
fn tuning_flags_leave_a_recording_that_perf_reads() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    for flags in [
        "--threads --affinity=cpu --mmap-flush 1K --proc-map-timeout 500 --timestamp-boundary",
        "--threads=NUMA --no-buffering --num-thread-synthesize 2 --tail-synthesize --latency",
    ] {
        scratch.perf_cli("record -g").words(flags).arg(workload("hot.c")).succeeds();
        assert_hot(&scratch);
    }
    scratch.perf_cli("script --show-switch-events").succeeds().assert_stdout_has("SWITCH");
    scratch.perf_cli("report --header-only").succeeds().assert_stdout_has("time of first sample");
    scratch.perf_cli("record --threads=0/1:2/3 true").fails().assert_stderr_has("cpu, core");
}

#[test]
fn only_the_recorder_runs_in_real_time() {
    needs!(Need::Guest(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let commands = r#"./perf-cli record -q -ag --realtime=7 sh -c 'cut -d" " -f40,41 /proc/$PPID/stat /proc/$$/stat' >policies
        chmod a+w .; ! /usr/bin/setpriv --reuid 65534 ./perf-cli record -r 7 -o other true 2>refusal"#;
    scratch.guest(Arch::Amd64, commands).succeeds();
    assert_eq!(scratch.read("policies"), b"7 1\n0 0\n");
    assert!(String::from_utf8_lossy(&scratch.read("refusal")).contains("ulimit -r 7"));
}

#[test]
fn one_user_is_recorded_and_the_kernels_code_is_kept() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("hot.c"));
    let commands = r#"chmod a+rx .; cp hot theirs
        ./perf-cli record -F 200 -u 1234 -o user.data sh -c './hot; /usr/bin/setpriv --reuid 1234 ./theirs'
        for turn in 1 2; do ./perf-cli record -F 200 --kcore -o kernel dd if=/dev/zero of=/dev/null bs=1M count=900; done
        cp /proc/kallsyms .; chmod -R a+rX user.data kernel"#;
    scratch.guest(Arch::Amd64, commands).succeeds();
    let names = scratch.perf_cli("script -f -F comm -i user.data").succeeds().stdout;
    let names = BTreeSet::from_iter(names.split_whitespace());
    assert!(
        names.contains("theirs") && names.is_subset(&["theirs", "setpriv"].into()),
        "{names:?}"
    );
    scratch.perf_cli("record -u no-such-user true").fails().assert_stderr_has("no such user");

    // The guest's kernel is not this one, so its names and code can only come from the folder.
    let report = scratch.peer(Peer::Perf7, "report -f -q --stdio -s sym -i kernel").succeeds();
    let hottest = report.stdout.lines().next().unwrap().split_once("[k] ").unwrap().1.trim();
    assert!(!hottest.starts_with("0x"), "{}", report.stdout);
    let code = scratch.peer(Peer::Perf7, "annotate -f --stdio -i kernel").arg(hottest).succeeds();
    code.assert_stdout_has("kcore").assert_stdout_has("ret");
    let ours = scratch.perf_cli("report -f -q -s sym -i kernel").succeeds().stdout;
    assert!(ours.lines().next().unwrap().trim_end().ends_with(hottest), "{ours}");
    assert!(scratch.path("kernel/data.old").is_file());
}

#[test]
fn unsampled_files_are_kept_on_request() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (flags, is_kept) in [("", false), ("--buildid-all", true)] {
        let scratch = Scratch::new();
        scratch.perf_cli("record --no-samples").words(flags).arg(workload("hot.c")).succeeds();
        let kept = scratch.perf_cli("buildid-cache --list").succeeds().stdout;
        assert_eq!([kept.contains("/hot"), kept.contains("libc.so")], [is_kept; 2], "{kept}");
    }
}

#[test]
fn the_recorders_own_hits_can_be_left_out() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    let words = "record --dry-run -e syscalls:sys_enter_write --exclude-perf --filter fd==1 \
                 -e syscalls:sys_enter_read true";
    let recorder = scratch.perf_cli(words).spawn();
    let filter = format!("(common_pid != {}) && (fd==1)", recorder.pid());
    let plan = recorder.wait().assert_status(0).stdout.clone();
    assert_eq!((plan.contains(&filter), plan.matches("common_pid").count()), (true, 1), "{plan}");
    scratch
        .perf_cli("record --exclude-perf --dry-run true")
        .succeeds()
        .assert_stdout_has("pid != ");
    scratch
        .perf_cli("record -u 0 -e syscalls:sys_enter_read --dry-run")
        .fails()
        .assert_stderr_has("pgrep -d, -u 0");
}

#[test]
fn a_series_switches_at_an_event_or_a_signal() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    // Each turn waits for its own switch.
    let turns = r#"for turn in 1 2 3; do
            "$0" --millis 0 --calls 1
            until [ "$(ls | grep -c '^perf.data.2')" = $turn ]; do sleep 0.01; done
        done"#;
    let words = "record --switch-output-event syscalls:sys_enter_sched_get_priority_max sh -c";
    scratch.perf_cli(words).arg(turns).arg(workload("hot.c")).succeeds();
    let files = completed_files(&scratch);
    assert_eq!(files.len(), 4);
    let events = scratch.perf_cli("evlist -i").arg(&files[0]).succeeds().stdout;
    assert!(!events.contains("syscalls"), "{events}");

    let scratch = Scratch::new();
    let words = "record --switch-output=60s,signal --switch-max-files=1 -k 1";
    let mut recorder =
        scratch.perf_cli(words).args(["sh", "-c", "echo ready; exec sleep 100"]).spawn();
    recorder.wait_for_line("ready");
    recorder.signal(Signal::SIGUSR2);
    recorder.wait_for_line("[ perf record: Dump");
    assert_eq!(completed_files(&scratch).len(), 1);
    recorder.signal(Signal::SIGINT);
    recorder.wait();
}
