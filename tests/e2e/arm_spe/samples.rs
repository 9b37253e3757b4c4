//! The samples that records become, against what was put in and against perf.

use harness::arm_spe::{
    ARM_SPE, CONDITIONAL_BRANCH, L1_MISS, LOAD, NEOVERSE_N1, Operation, PID, PMU_TYPE, RETIRED,
    STORE, SpeRecording, mixture, nanoseconds, settings,
};
use harness::{Need, Peer, Scratch, needs};

use super::{assert_as_perf, assert_same_lines};

/// The lines of `script`, with single spaces.
fn script(scratch: &Scratch, flags: &str) -> Vec<String> {
    let text = scratch.perf_cli(&format!("script {flags}")).succeeds().stdout;
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn a_record_is_a_sample_of_each_event_that_it_counts_for() {
    needs!(Need::CCompiler);
    let mut recording = SpeRecording::of_cpus();
    let usual = recording.usual_load();
    let (counters, main) = (usual.address.unwrap(), recording.address_of("main"));
    let from_memory =
        Operation { events: L1_MISS | 0x300, source: Some(14), latency: 310, ..usual };
    let branch = Operation {
        ip: recording.address_of("receiver"),
        kind: CONDITIONAL_BRANCH,
        events: RETIRED | 0x80,
        latency: 9,
        target: Some(main),
        tid: Some(PID + 1),
        ticks: Some(3),
        ..Operation::default()
    };
    recording.add(5, [branch]);
    recording.add(2, [from_memory]);
    let scratch = recording.save();

    let load = ["l1d-miss", "l1d-access", "llc-miss", "llc-access", "tlb-access", "memory"];
    let load = load.iter().chain(&["instructions"]);
    let expected = load
        .map(|event| format!("server [002] 5.000000040: {event}: 310 {:x} count_sent", usual.ip))
        .chain(["branch", "instructions"].map(|event| {
            format!("receiver [005] 5.000000120: {event}: 9 {:x} receiver", branch.ip)
        }));
    assert_eq!(
        script(&scratch, "--ns -F comm,cpu,time,event,weight,ip,sym"),
        Vec::from_iter(expected)
    );
    assert_eq!(script(&scratch, "--itrace=M -F addr,phys_addr"), [format!("{counters:x} 1000")]);
    assert!(script(&scratch, "--itrace=M -F data_src")[0].contains("OP LOAD|LVL RAM hit"));
    assert_eq!(script(&scratch, "--itrace=b -F flags,addr"), [format!("jcc/miss/ {main:x}")]);
    assert_eq!(script(&scratch, "--itrace=fts2 -F event"), ["tlb-access:"]);
    scratch.perf_cli("script").succeeds().assert_quiet();
    scratch.perf_cli("script --itrace=i5us").succeeds().assert_stderr_has("cannot be a time");
    scratch.perf_cli("script --itrace=ig").succeeds().assert_stderr_has("no call chains");
}

#[test]
fn the_samples_are_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = mixture(150);
    for flags in [
        "",
        "--ns -F comm,pid,tid,cpu,time,period,event,addr,data_src,weight,phys_addr,ip,sym,dso",
        "--itrace=fmtaMbi7i",
        "--itrace=f -F event,ip",
        "--itrace=ma -F event,ip",
        "--itrace=tb -F event,ip",
        "--itrace=Mi1i -F event,flags,ip,addr",
        "--itrace=bi1il -F event,ip,brstack",
        "--itrace=bl1 -F ip,brstacksym",
    ] {
        assert_as_perf(&scratch, &format!("script {flags}"));
    }
}

/// perf 7.3 also makes a `memory` sample of each.
#[test]
fn calls_and_returns_are_branches_and_no_accesses() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = SpeRecording::of_cpus();
    let (ip, target) = (recording.address_of("main"), Some(recording.address_of("count_sent")));
    let branch = Operation { ip, target, tid: Some(PID), ticks: Some(1), ..Operation::default() };
    recording.add(0, [8, 10, 16, 18].map(|subclass| Operation { kind: (2, subclass), ..branch }));
    let scratch = recording.save();
    let expected = ["call", "call", "return", "return"].map(|kind| format!("branch: {kind}"));
    assert_eq!(script(&scratch, "--itrace=bM -F event,flags"), expected);
    assert_as_perf(&scratch, "script --itrace=bl -F flags,ip,addr,brstack");
}

#[test]
fn each_cores_data_sources_are_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    let arm = [0xd03, 0xd0c, 0xd40, 0xd41, 0xd49, 0xd4f, 0xd84, 0xd89];
    let others = [0xc00f_ac40, 0x480f_d060, 0x4e0f_0100, 0x480f_d010];
    let midrs = Vec::from_iter(arm.map(|part| 0x410f_0000 | part << 4).into_iter().chain(others));
    let mut random = fastrand::Rng::with_seed(23);
    for midrs in midrs.chunks(6) {
        let mut recording = SpeRecording::with_settings(ARM_SPE, &settings(midrs));
        let usual = recording.usual_load();
        for cpu in 0..midrs.len() as u64 {
            let operations = (0..400).map(|index| Operation {
                kind: [LOAD, LOAD, STORE, (0, 0x2a), (0, 4)][index as usize / 20 % 5],
                source: Some(index as u16 % 20),
                events: random.u64(..) & random.u64(..) & 0xf8_073e,
                ticks: Some(1 + 1000 * cpu + index),
                ..usual
            });
            // A core gives no source for a store.
            let operations = operations
                .map(|it| Operation { source: it.source.filter(|_| it.kind != STORE), ..it });
            recording.add(cpu as i32, operations);
        }
        assert_as_perf(&recording.save(), "script --ns --itrace=M -F cpu,time,data_src");
    }
}

#[test]
fn the_first_layout_of_settings_takes_the_core_from_the_header() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = SpeRecording::with_settings(ARM_SPE, &[PMU_TYPE, 1]);
    recording.add(0, [Operation { source: Some(9), ..recording.usual_load() }]);
    let scratch = recording.save();
    assert!(script(&scratch, "--itrace=M -F data_src")[0].contains("LVL L2 hit|SNP N/A or Peer"));
    assert_as_perf(&scratch, "script -F event,data_src");
}

#[test]
fn without_context_packets_the_switches_name_the_thread() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = SpeRecording::of_cpus();
    let usual = Operation { tid: None, ..recording.usual_load() };
    recording.switch(1, 5, PID + 1, PID);
    recording.switch(1, 15, PID, PID + 1);
    recording.switch(1, 35, PID + 1, PID);
    recording.add(1, [10, 20, 30, 40].map(|ticks| Operation { ticks: Some(ticks), ..usual }));
    let scratch = recording.save();
    assert_eq!(
        script(&scratch, "--itrace=M -F comm"),
        ["server", "receiver", "receiver", "server"]
    );
    assert_as_perf(&scratch, "script");
}

#[test]
fn the_traces_of_threads_need_no_times() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = SpeRecording::of_threads();
    let sent = Operation { tid: None, ticks: None, source: Some(8), ..recording.usual_load() };
    let received = Operation { ip: recording.address_of("count_received"), ..sent };
    recording.add_buffer(-1, PID, &sent.encode().repeat(2));
    recording.add_buffer(-1, PID + 1, &received.encode());
    let scratch = recording.save();
    let expected =
        [("server", sent, "sent"), ("server", sent, "sent"), ("receiver", received, "received")]
            .map(|(comm, operation, name)| format!("{comm} {:x} count_{name}", operation.ip));
    assert_eq!(script(&scratch, "--itrace=M -F comm,ip,sym"), expected);
    assert_as_perf(&scratch, "script --itrace=M -F comm,tid,event,addr,data_src,ip,sym");
}

#[test]
fn a_trace_without_timestamps_still_gets_names() {
    needs!(Need::CCompiler);
    let mut recording = SpeRecording::with_settings(ARM_SPE, &settings(&[NEOVERSE_N1]));
    let load = Operation { ticks: None, ..recording.usual_load() };
    recording.add(0, [load]);
    let lines = script(&recording.save(), "--itrace=M -F comm,ip,sym");
    assert_eq!(lines, [format!("server {:x} count_sent", load.ip)]);
}

#[test]
fn a_long_trace_gives_every_record_in_order_on_any_number_of_threads() {
    needs!(Need::CCompiler);
    const RECORDS: u64 = 9000;
    let mut recording = SpeRecording::of_cpus();
    let usual = recording.usual_load();
    for cpu in 0..3 {
        let ticks = (1 + cpu..=RECORDS).step_by(3);
        let mut bytes = vec![0; 70_000 * cpu as usize];
        bytes.extend(ticks.flat_map(|ticks| Operation { ticks: Some(ticks), ..usual }.encode()));
        // The recorder takes whatever there is, so a buffer may end within a record.
        bytes.chunks(50_001).for_each(|buffer| recording.add_buffer(cpu as i32, PID, buffer));
    }
    let scratch = recording.save();
    let times = (1..=RECORDS).map(|ticks| format!("5.{:09}:", nanoseconds(ticks) % 1_000_000_000));
    assert!(script(&scratch, "--ns --itrace=Me -F time").into_iter().eq(times));

    let scratch = mixture(2000);
    let text = |jobs| scratch.perf_cli(&format!("script --jobs {jobs}")).succeeds().stdout;
    assert_same_lines(&text(4), &text(1), "--jobs");
}

#[test]
fn damage_is_an_error_after_which_decoding_resumes() {
    needs!(Need::CCompiler);
    let mut recording = SpeRecording::of_cpus();
    let usual = recording.usual_load();
    let mut records = [1, 2, 3].map(|ticks| Operation { ticks: Some(ticks), ..usual }.encode());
    records[1][14] = 0xff;
    recording.add_buffer(3, PID, &records.concat());
    let scratch = recording.save();
    let lines = script(&scratch, "--ns --itrace=Me -F time,event");
    assert_eq!(lines.len(), 3, "{lines:?}");
    assert_eq!([&lines[0], &lines[2]], ["5.000000040: memory:", "5.000000120: memory:"]);
    assert!(lines[1].contains("cpu 3 pid 100 tid 100") && lines[1].ends_with("Bad packet"));
    scratch.perf_cli("report --stdio").succeeds().assert_stderr_has("decoding the trace failed");
}

#[test]
fn coresight_says_that_it_stays_undecoded() {
    needs!(Need::CCompiler);
    let mut recording = SpeRecording::with_settings(3, &[1, PMU_TYPE << 32, 0]);
    recording.add_buffer(0, PID, &[0x80; 16]);
    let scratch = recording.save();
    for words in ["script", "report --stdio", "c2c report"] {
        scratch.perf_cli(words).succeeds().assert_stderr_has("it is of CoreSight");
    }
    scratch.perf_cli("script -D").succeeds().assert_stdout_has("size 16 bytes, not decoded");
}
