//! `--wakers`, on the waits that `wakers.c` lists.

use std::fs;

use harness::{Arch, Need, Peer, Scratch, compile, needs, perf_cli};
use serde_json::Value;

use super::{MILLISECOND, weight};

const PROGRAM: &str = "./wakers all ./teller";

/// With the program, and another build of it whose addresses mean something else.
pub(super) fn furnished() -> Scratch {
    let scratch = Scratch::new();
    let build = |flags| {
        compile("cc", "wakers.c", &format!("{flags} -g -pthread -fno-optimize-sibling-calls"))
    };
    scratch.copy_in(build("-O2"));
    fs::copy(build("-O1 -no-pie"), scratch.path("teller")).unwrap();
    scratch
}

/// Asserts that a folded stack has these parts in this order.
#[track_caller]
fn assert_has(folded: &str, parts: &[&str]) {
    let has_all = |line: &str| {
        parts.iter().try_fold(line, |rest, part| Some(&rest[rest.find(part)? + 1..])).is_some()
    };
    assert!(folded.lines().any(has_all), "no stack has {parts:?}:\n{folded}");
}

#[track_caller]
fn assert_all_followed(folded: &str) {
    let producer = ";[blocked];[woken by producer];";
    assert_has(folded, &[";await_item;", producer, ";producer;deliver;", "futex_wake"]);
    assert_has(
        folded,
        &[";await_byte;", ";[woken by teller];_start;", ";main;tell;", "pipe_write"],
    );
    let sender = ";[woken by a soft interrupt in sender];";
    // On a busy machine, the kernel may leave the packet to a thread of its own.
    if folded.lines().any(|line| line.contains(";await_packet;") && line.contains("ksoftirqd")) {
        assert_has(folded, &[";await_packet;", ";[woken by an interrupt];", "net_rx_action"]);
    } else {
        assert_has(folded, &[";await_packet;", sender, ";sender;send_packet;", "net_rx_action"]);
    }
    assert_has(folded, &["producer;", ";nap;", ";[woken by a timer];", "hrtimer_wakeup"]);
    let of_timers = folded.lines().filter_map(|line| line.split_once("[woken by a timer]"));
    for (_, waker) in of_timers {
        assert!(!waker.contains("do_idle") && !waker.contains(";main;"), "a bystander in {waker}");
    }
}

#[test]
fn each_wait_leads_to_the_stack_that_ended_it_in_one_step() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = furnished();
    let folded = scratch.perf_cli("export --format folded --wakers").words(PROGRAM).succeeds();
    assert_all_followed(&folded.stdout);
    let svg = scratch.perf_cli("flamegraph --wall --wakers -o -").words(PROGRAM).succeeds();
    svg.assert_stdout_has("<title>[woken by producer] (").assert_stdout_has("<title>deliver (");
}

#[test]
fn a_recording_has_the_same_totals_with_its_wakers_and_perf_reads_it() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = furnished();
    scratch.perf_cli("record --off-cpu --wakers -e task-clock").words(PROGRAM).succeeds();
    let output = |words: &str| scratch.perf_cli(words).succeeds().stdout;
    let folded = output("export --format folded --wakers");
    assert_all_followed(&folded);
    assert_eq!(folded, output("export --format folded --wakers --jobs 1"));
    for parts in [&[][..], &["[blocked]"], &["[runnable]"], &[";await_item;"]] {
        assert_eq!(weight(&scratch, "--wakers", parts), weight(&scratch, "--wall", parts));
    }
    // The waker need not pass the filters.
    assert_has(&output("export --format folded --wakers --comms wakers"), &[";main;tell;"]);

    // A waker's functions took none of the time, so every other row stays as it was.
    let rows = |flag: &str| {
        let report: Value =
            serde_json::from_str(&output(&format!("report --json {flag}"))).unwrap();
        let rows = report["events"][0]["rows"].as_array().unwrap().iter().cloned();
        rows.partition::<Vec<_>, _>(|row| row["kind"] == "waker")
    };
    let (wakers, others) = rows("--wakers");
    assert_eq!(others, rows("--wall").1);
    let row = wakers.iter().find(|row| row["symbol"] == "[woken by producer]").unwrap();
    let followed = weight(&scratch, "--wakers", &["wakers;", "[woken by producer]"]);
    assert_eq!(row["children"]["period"].as_f64(), Some(followed));
    assert!(output("report --stdio --wakers").contains(" deliver\n"));
    assert!(output("export --format firefox --wakers").contains("\"[woken by teller]\""));

    let lines = output("export --format jsonl --wakers");
    let samples = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut wakers = samples.map(|sample| sample["waker"].clone());
    let has_tell = |waker: &Value| {
        let mut stack = waker["stack"].as_array().into_iter().flatten();
        stack.any(|frame| frame["symbol"] == "tell")
    };
    let teller = wakers.find(has_tell).unwrap();
    assert!(teller["cause"] == "thread" && teller["comm"] == "teller" && teller["cut"] == false);

    let periods = "script -G -F event,period";
    let ours = output(periods);
    for peer in Peer::ALL {
        let theirs = scratch.peer(peer, periods).reads().stdout;
        assert!(theirs.split_whitespace().eq(ours.split_whitespace()), "{peer}: {theirs}");
    }

    output("archive -o packed.tar.zst");
    scratch.shell("rm -r teller .debug").succeeds();
    assert_has(&output("export --format folded --wakers -i packed.tar.zst"), &[";main;tell;"]);
}

#[test]
fn a_waker_that_is_not_recorded_has_its_name_and_kernel_frames() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = furnished();
    scratch.shell("mkfifo fifo").succeeds();
    let mut target = scratch.command(scratch.path("wakers")).arg("listen").spawn();
    target.wait_for_line("ready");
    let export = format!("export --format folded --wakers -p {} -- sh -c", target.pid());
    let tell = "./teller tell >fifo; sleep 0.2";
    let folded = scratch.perf_cli(&export).arg(tell).succeeds().stdout;
    assert_has(&folded, &[";await_byte;", ";[woken by teller, not recorded];", "pipe_write"]);
    assert_has(&folded, &[";await_byte;", ";[blocked];[not woken] "]);
    assert!(!folded.contains(";tell;"), "{folded}");
    // The recording names the command itself, and still has none of its samples.
    let folded = scratch.perf_cli(&export).arg("exec ./teller tell >fifo").succeeds().stdout;
    assert_has(&folded, &[";await_byte;", ";[woken by teller, not recorded];"]);
}

#[test]
fn a_recording_without_their_stacks_names_the_threads_and_the_flag() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = furnished();
    scratch.perf_cli("record --off-cpu -e task-clock").words(PROGRAM).succeeds();
    let folded = scratch.perf_cli("export --format folded --wakers").succeeds();
    folded.assert_stderr_has("record again with --off-cpu --wakers");
    assert_has(&folded.stdout, &[";await_item;", ";[blocked];[woken by producer] "]);
    assert_has(&folded.stdout, &[";nap;", ";[blocked];[woken by an interrupt] "]);
    scratch.perf_cli("record --wakers true").fails().assert_stderr_has("--off-cpu");
}

#[test]
fn sums_of_short_waits_have_no_waker() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = furnished();
    let record = "record --off-cpu --wakers --off-cpu-thresh 100000 -e task-clock";
    scratch.perf_cli(record).words(PROGRAM).succeeds();
    let unknown = weight(&scratch, "--wakers", &["[blocked];[waker not known]"]);
    assert!(unknown == weight(&scratch, "--wall", &["[blocked]"]) && unknown > 300.0 * MILLISECOND);
}

#[test]
fn wakers_are_followed_on_a_whole_machine_and_without_ebpf() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = furnished();
    scratch.copy_in(perf_cli());
    // Small copies of stacks let the buffer hold all that happens while an emulated recorder lags.
    let commands = format!(
        r#"ip link set lo up
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        record="./perf-cli record --off-cpu --wakers --call-graph unwind,4096 -e cpu-clock -F 10"
        export="./perf-cli export --format folded --wakers --comms wakers,producer -o"
        $record -a -m 32M {PROGRAM} && $export whole &&
        /usr/bin/setpriv --bounding-set -bpf,-sys_admin $record {PROGRAM} && $export plain"#
    );
    scratch.guest(Arch::Amd64, &commands).succeeds();
    let [whole, plain] =
        ["whole", "plain"].map(|name| String::from_utf8(scratch.read(name)).unwrap());
    assert_all_followed(&whole);
    assert_has(&plain, &[";await_item;", ";[woken by producer];", ";deliver;"]);
    assert_has(&plain, &["[blocked];[waker not known] "]);
}
