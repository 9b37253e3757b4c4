//! Uncore PMUs, many CPUs, too few counters, IBS and an old kernel.

use harness::{Machine, Need, Peer, needs, workload};

use super::counts;

#[test]
fn events_that_all_need_cpus_are_counted_system_wide_and_merged() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.set_counts("power", &[(0x2, 3 << 32)]);
    machine.set_counts("uncore_imc_0", &[(0xcf05, 16_384), (0x1, 10)]);
    machine.set_counts("uncore_imc_1", &[(0xcf05, 32_768), (0x1, 20)]);
    let stat = |words: &str| machine.perf_cli(&format!("stat {words} true")).succeeds();
    stat("-e power/energy-pkg/,duration_time").assert_stderr_has("for 'system wide'");
    assert_eq!(
        counts(&stat("-x, -e power/energy-pkg/,cas_count_read,uncore_imc/clockticks/")),
        [
            "6.00,Joules,power/energy-pkg/",
            "6.00,MiB,cas_count_read",
            "60,ticks,uncore_imc/clockticks/"
        ]
    );
    assert_eq!(
        counts(&stat("-x, --no-merge -C 4 -e imc/clockticks/")),
        ["CPU4,10,ticks,uncore_imc_0/clockticks/", "CPU4,20,ticks,uncore_imc_1/clockticks/"]
    );

    let mixed = stat("-e cycles,power/energy-pkg/");
    mixed.assert_stderr_has("<not supported> Joules").assert_stderr_has("add -a");
    stat("-a -e cycles,power/energy-pkg/").assert_stderr_has("6.00 Joules");
}

#[test]
fn offline_cpus_are_passed_over() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("many-cpus");
    let by_socket = machine.perf_cli("stat -x, -a --per-socket -e cycles true").succeeds();
    assert_eq!(
        counts(&by_socket),
        ["S0,127,127000,,cycles", "S2,128,128000,,cycles", "S3,127,127000,,cycles"]
    );
    machine.perf_cli("stat -C 3 -e cycles true").fails().assert_stderr_has("CPU 3 is not online");
    machine.take_opened();
    machine.perf_cli("record -m 4 -e cycles true").succeeds();
    let cpus: Vec<_> = machine.take_opened().iter().map(|event| event.cpu).collect();
    assert!(cpus.len() == 382 && cpus.contains(&511) && !cpus.contains(&510), "{cpus:?}");
}

#[test]
fn too_many_events_take_turns_and_only_a_weak_group_is_broken_up() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("old-kernel");
    let stat =
        |events: &str| machine.perf_cli(&format!("stat -x, -e {events} true")).succeeds().stderr;
    let eight = "r1,r2,r3,r4,r5,r6,r7,r8";
    for events in [eight.to_owned(), format!("{{{eight}}}:W")] {
        let lines = stat(&events);
        let is_scaled = |line: &&str| line.starts_with("1000,,r") && line.ends_with(",50.00,,");
        assert_eq!(lines.lines().filter(is_scaled).count(), 8, "{lines}");
    }
    assert_eq!(stat(&format!("{{{eight}}}")).matches("<not supported>").count(), 4);
}

#[test]
fn old_kernels_and_amds_pmus_are_recorded_in_files_that_perf_reads() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    for (name, flags) in
        [("old-kernel", "-g"), ("amd", "-g"), ("amd", "-e ibs_op/cnt_ctl=1/ -c 1000000")]
    {
        let machine = Machine::new(name);
        let record = machine.perf_cli(&format!("record --no-bpf-event {flags} -- taskset -c 0"));
        record.arg(workload("hot.c")).succeeds();
        let (scratch, words) = (&machine.scratch, "script -F ip,sym");
        for reader in [scratch.perf_cli(words), scratch.peer(Peer::Perf6, words)] {
            reader.succeeds().assert_stdout_has("hot_leaf");
        }
    }
}

#[test]
fn every_event_is_counted_in_each_cgroup() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("amd");
    let stat = |flags: &str| machine.perf_cli(&format!("stat -x, {flags} -e cycles,branches true"));
    let in_root = ["4000,,cycles,/", "4000,,branches,/"];
    assert_eq!(counts(&stat("-a --for-each-cgroup /,^/$").succeeds()), in_root);
    stat("-a --for-each-cgroup nowhere.*").fails().assert_stderr_has("no cgroup matches");
    stat("--for-each-cgroup /").fails().assert_stderr_has("add -a");
}
