//! Real perfs confirm what the other tests take as known about the workloads.

use harness::{Arch, HOT_CHAIN, HOT_TRACEPOINT, Need, Peer, Scratch, Signal, needs, workload};

/// Recent kernels refuse an ordinary user's call chains unless the kernel's part is left out too.
const RECORD_CHAINS: &str = "record --no-bpf-event -e cpu-clock:u -g --user-callchains";

/// Asserts that most samples of `perf.data` are in the hot chain, under `root`.
#[track_caller]
fn assert_hot_under(scratch: &Scratch, peer: Peer, root: &str) {
    let script = scratch.peer(peer, "script --no-inline -F ip,sym").succeeds();
    let samples: Vec<&str> = script.stdout.split_terminator("\n\n").collect();
    let is_hot = |sample: &&&str| {
        let names = sample.lines().filter_map(|frame| frame.split_whitespace().nth(1));
        names.take(HOT_CHAIN.len() + 1).eq(HOT_CHAIN.into_iter().chain([root]))
    };
    let hot = samples.iter().filter(is_hot).count();
    assert!(hot >= 20 && hot * 2 > samples.len(), "{hot} hot samples under {root}: {script}");
}

#[test]
fn both_peers_find_the_hot_chain_in_every_mode() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for peer in Peer::ALL {
        for (mode, root) in [("", "main"), ("--thread", "thread_main"), ("--fork", "child_main")] {
            let scratch = Scratch::new();
            let record = scratch.peer(peer, RECORD_CHAINS);
            record.arg(workload("hot.c")).words(mode).succeeds();
            assert_hot_under(&scratch, peer, root);
        }
    }
}

#[test]
fn a_peer_sees_each_counted_system_call() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let record = scratch.peer(Peer::Perf7, &format!("record --no-bpf-event -e {HOT_TRACEPOINT}"));
    record.arg(workload("hot.c")).words("--fork --calls 3 --millis 0").succeeds();
    let script = scratch.peer(Peer::Perf7, "script -F trace").succeeds();
    let calls: Vec<&str> = script.stdout.lines().map(str::trim).collect();
    assert_eq!(calls, ["policy: 0x00000000", "policy: 0x00000001", "policy: 0x00000002"]);
}

#[test]
fn a_peer_attaches_to_the_waiting_thread() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let mut hot = scratch.command(workload("hot.c")).words("--thread --wait --exit 7").spawn();
    let ready = hot.wait_for_line("ready");
    let tid = ready.trim_start_matches("ready ");
    assert_ne!(tid, hot.pid().to_string());

    // perf starts its command once the events are on, and records for as long as that runs.
    let record = format!("{RECORD_CHAINS} -t {tid} -- sh -c");
    let mut record =
        scratch.peer(Peer::Perf7, &record).arg("echo attached; exec sleep 300").spawn();
    record.wait_for_line("attached");
    hot.signal(Signal::SIGUSR1);
    hot.wait().assert_status(7);
    record.ctrl_c();
    record.wait();
    assert_hot_under(&scratch, Peer::Perf7, "thread_main");
}

#[test]
fn a_guest_has_kprobes_and_runs_the_workload() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let commands = "ls /sys/kernel/tracing/kprobe_events; id -u >user; ./hot --millis 1 --exit 5";
    scratch.guest(Arch::Amd64, commands).run().assert_status(5).assert_stdout_has("kprobe_events");
    assert_eq!(scratch.read("user"), b"0\n");
}
