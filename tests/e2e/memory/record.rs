//! `mem record` and `c2c record`, on simulated machines.

use std::collections::BTreeSet;

use harness::{Machine, Need, Peer, Scratch, needs, workload};

const LOADS: &str = "event=0xcd,umask=0x1,ldlat=3";

/// A machine of `tests/machines` with more files for its PMUs.
fn machine_with(name: &str, files: &[(&str, &str)]) -> Machine {
    let machine = Machine::new(name);
    for (file, text) in files {
        machine.write(&format!("sys/bus/event_source/devices/{file}"), text);
    }
    machine
}

fn skylake() -> Machine {
    let stores = ("cpu/events/mem-stores", "event=0xd0,umask=0x82");
    machine_with("old-kernel", &[("cpu/events/mem-loads", LOADS), stores])
}

fn alder_lake() -> Machine {
    let files = [
        ("cpu_core/events/mem-loads", LOADS),
        ("cpu_core/events/mem-loads-aux", "event=0x03,umask=0x82"),
        ("cpu_core/events/mem-stores", "event=0xcd,umask=0x2"),
        ("cpu_atom/events/mem-loads", "event=0xd0,umask=0x5,ldlat=3"),
        ("cpu_atom/events/mem-stores", "event=0xd0,umask=0x6"),
    ];
    machine_with("hybrid", &files)
}

fn zen_5() -> Machine {
    machine_with("amd", &[("ibs_op/caps/ldlat", "1"), ("ibs_op/format/ldlat", "config1:0-11")])
}

/// The type, `config` and `config1` of each event that a command opens, and whether it leads a group.
fn opened(machine: &Machine, command: &str) -> Vec<(u32, u64, u64, bool)> {
    machine.perf_cli(&format!("{command} true")).succeeds();
    let events = machine.take_opened().into_iter();
    let events =
        events.map(|event| (event.kind, event.config[0], event.config[1], event.is_leader));
    BTreeSet::from_iter(events).into_iter().collect()
}

fn attributes(machine: &Machine) -> String {
    machine.scratch.perf_cli("evlist -v").succeeds().stdout
}

#[test]
fn intel_samples_slow_loads_and_all_stores() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = skylake();
    let (loads, stores) = (|latency| (4, 0x1cd, latency, true), (4, 0x82d0, 0, true));
    for (command, events) in [
        ("mem record", vec![loads(30), stores]),
        ("mem -t load record --ldlat 50", vec![loads(50)]),
        ("mem record -g -t store", vec![stores]),
        ("mem record -e ldlat-stores --", vec![stores]),
        ("c2c record -l 70", vec![loads(70), stores]),
        ("c2c rec -e ldlat-loads -- -F 99", vec![loads(30)]),
    ] {
        assert_eq!(opened(&machine, command), events, "{command}");
    }
    let listed = machine.perf_cli("mem record -e list").succeeds().stderr;
    assert_eq!(listed, "ldlat-loads  : available\nldlat-stores : available\n");
    machine.perf_cli("c2c record -e cs true").fails().assert_stderr_has("`-- -e cs`");
    machine.perf_cli("c2c record -- -e cs true").succeeds();
    assert!(attributes(&machine).contains("\ncs: "));
}

#[test]
fn each_kind_of_core_has_its_own_events_and_large_ones_a_leader() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let large = [(4, 0x1cd, 30, false), (4, 0x2cd, 0, true), (4, 0x8203, 0, true)];
    let small = [(10, 0x5d0, 30, true), (10, 0x6d0, 0, true)];
    assert_eq!(opened(&alder_lake(), "mem record"), [&large[..], &small].concat());
}

#[test]
fn amd_samples_every_operation_with_ibs() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (zen_4, zen_5) = (Machine::new("amd"), zen_5());
    assert_eq!(opened(&zen_4, "c2c record"), [(11, 0, 0, true)]);
    assert_eq!(opened(&zen_5, "mem record -t load,store"), [(11, 0, 0, true)]);
    assert_eq!(opened(&zen_5, "mem record --ldlat 256"), [(11, 0, 256, true)]);
    zen_5.perf_cli("c2c record -l 30 true").fails().assert_stderr_has("from 128 to 2048");
    zen_4.perf_cli("c2c record -l 256 true").succeeds().assert_stderr_has("--ldlat has no effect");
    zen_4.perf_cli("mem -t load record true").fails().assert_stderr_has("leave out -t");
}

#[test]
fn events_without_a_latency_term_are_opened_plainly_as_on_power() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("amd");
    let pmus = machine.scratch.path("sys/bus/event_source/devices");
    std::fs::remove_dir_all(pmus.join("ibs_op")).unwrap();
    machine.write("sys/bus/event_source/devices/cpu/events/mem-loads", "event=0xe0");
    machine.write("sys/bus/event_source/devices/cpu/events/mem-stores", "event=0xe1");
    assert_eq!(opened(&machine, "mem record"), [(4, 0xe0, 0, true), (4, 0xe1, 0, true)]);
    assert!(!attributes(&machine).contains("precise_ip"));
}

#[test]
fn flags_choose_the_fields_and_the_rest_go_to_record() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let machine = alder_lake();
    for (command, present, absent) in [
        ("mem record", "ADDR DATA_SRC WEIGHT precise_ip", "PHYS_ADDR CPU exclude_user"),
        ("mem -p record --data-page-size -gK", "PHYS_ADDR PAGE_SIZE CALLCHAIN exclude_user", "CPU"),
        ("mem record -U -c 1234", "exclude_kernel 1234", "exclude_user"),
        ("mem -C 1 record", "CPU", "PHYS_ADDR"),
        ("c2c record -u", "ADDR DATA_SRC WEIGHT PHYS_ADDR CPU exclude_kernel", "CALLCHAIN"),
        ("c2c record -k -- -g -k boottime", "exclude_user CALLCHAIN", "exclude_kernel"),
    ] {
        machine.perf_cli(&format!("{command} true")).succeeds();
        let all = attributes(&machine);
        assert!(all.contains("mmap_data"), "{command}: {all}");
        let first = all.lines().next().unwrap();
        assert!(present.split(' ').all(|word| first.contains(word)), "{command}: {first}");
        assert!(!absent.split(' ').any(|word| first.contains(word)), "{command}: {first}");
    }
    machine.perf_cli("mem record sh -c").arg("exit 3").run().assert_status(3);
}

#[test]
fn both_reports_read_what_c2c_records() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let machine = skylake();
    machine.write("sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size", "64");
    machine.write("sys/devices/system/memory/block_size_bytes", "8000000");
    machine.write("sys/devices/system/node/node0/memory65/online", "1");
    machine.perf_cli("c2c record --").arg(workload("false_sharing.c")).succeeds();
    let Machine { scratch, .. } = machine;
    let header = scratch.peer(Peer::Perf7, "report --header-only -I").succeeds();
    header.assert_stdout_has("node0 cpu list : 0-1").assert_stdout_has("[128M]: 65\n");
    let ours = scratch.perf_cli("c2c report --stdio").succeeds();
    ours.assert_quiet();
    assert_eq!(ours.stdout, scratch.peer(Peer::Perf7, "c2c report --stdio").succeeds().stdout);
}

#[test]
fn arm_samples_accesses_with_one_trace() {
    needs!(Need::PerfEvents, Need::CCompiler);
    const TIMES: u64 = 1;
    const PHYSICAL: u64 = 2;
    const LOADS: u64 = 1 << 33;
    const STORES: u64 = 1 << 34;
    let machine = Machine::new("arm-spe");
    for (command, config) in [
        ("mem record", TIMES | LOADS | STORES),
        ("mem record -t load", TIMES | LOADS),
        ("mem record -t store -p", TIMES | STORES | PHYSICAL),
        ("mem record -t load,store", TIMES | LOADS | STORES),
        ("mem record -e spe-load", TIMES | LOADS),
        ("c2c record", TIMES | LOADS | STORES | PHYSICAL),
    ] {
        assert_eq!(opened(&machine, command), [(9, config, 0, true)], "{command}");
    }
    let plan = machine.perf_cli("mem record --ldlat 50 --dry-run true").succeeds();
    plan.assert_stdout_has("config2              0x32");
}

#[test]
fn a_machine_without_the_events_is_told_what_works() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let refusal = Machine::new("neoverse").perf_cli("mem record true").fails().stderr;
    let advised = refusal.split('`').filter_map(|part| part.strip_prefix("perf-cli "));
    let [record, script] = Vec::from_iter(advised)[..] else { panic!("{refusal}") };
    let scratch = Scratch::new();
    scratch.perf_cli(&record.replace("COMMAND", "")).arg(workload("false_sharing.c")).succeeds();
    scratch.perf_cli(script).succeeds().assert_stdout_has("([stack])");
}
