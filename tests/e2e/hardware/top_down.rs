//! Top-down on given counts, against the formulas worked by hand.

use harness::{Machine, Need, needs, perf_cli, workload};

use super::{assert_figures, with_real_tables};

const FIRST_LEVEL: &str = "stat -j --topdown --no-metric-only true";
const SECOND_LEVEL: &str = "stat -j --td-level 2 --no-metric-only true";

/// Of 10,000 slots, 200 of the front end's were dropped operations.
fn xeon() -> Machine {
    let machine = Machine::new("xeon");
    let first = [(0x400, 10_000), (0x8000, 3000), (0x8100, 1000), (0x8200, 2000), (0x8300, 4000)];
    let second = [(0x8400, 500), (0x8500, 800), (0x8600, 1500), (0x8700, 3000), (0x10ad, 200)];
    machine.set_counts("cpu", &[first, second].concat());
    machine
}

/// 1,000 cycles of 8 slots, and 10 mispredictions.
fn neoverse() -> Machine {
    let machine = Machine::new("neoverse");
    let counts = [
        (0x11, 1000),
        (0x3e, 1600),
        (0x3d, 3200),
        (0x3f, 4800),
        (0x3a, 2400),
        (0x3b, 3200),
        (0x10, 10),
    ];
    machine.set_counts("armv8_pmuv3_0", &counts);
    machine
}

/// 1,000 cycles of 6 slots.
fn amd() -> Machine {
    let machine = Machine::new("amd");
    let empty = [(0x1_0000_01a0, 1200), (0x1_0000_1ea0, 1800), (0x1_0000_60a0, 600)];
    machine.set_counts("cpu", &[empty, [(0x76, 1000), (0x7aa, 2400), (0xc1, 1800)]].concat());
    machine
}

fn named<const N: usize>(names: [&'static str; N], shares: [f64; N]) -> Vec<(&'static str, f64)> {
    names.into_iter().zip(shares).collect()
}

const INTEL: [&str; 4] =
    ["tma_frontend_bound", "tma_bad_speculation", "tma_backend_bound", "tma_retiring"];
const INTEL_PARTS: [&str; 8] = [
    "tma_fetch_latency",
    "tma_fetch_bandwidth",
    "tma_branch_mispredicts",
    "tma_machine_clears",
    "tma_memory_bound",
    "tma_core_bound",
    "tma_heavy_operations",
    "tma_light_operations",
];
const OTHERS: [&str; 4] = ["frontend_bound", "bad_speculation", "backend_bound", "retiring"];

#[test]
fn without_tables_the_architectures_formulas_are_used() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let run = |machine: Machine, words| machine.perf_cli(words).succeeds();
    assert_figures(&run(xeon(), FIRST_LEVEL), &named(INTEL, [20.0, 10.0, 40.0, 30.0]));
    let parts = [15.0, 5.0, 8.0, 2.0, 30.0, 10.0, 5.0, 25.0];
    assert_figures(&run(xeon(), SECOND_LEVEL), &named(INTEL_PARTS, parts));
    assert_figures(&run(neoverse(), FIRST_LEVEL), &named(OTHERS, [20.0, 10.0, 40.0, 30.0]));
    let shares = [named(OTHERS, [20.0, 10.0, 30.0, 30.0]), vec![("smt_contention", 10.0)]];
    assert_figures(&run(amd(), FIRST_LEVEL), &shares.concat());

    xeon().perf_cli("stat --td-level 3 true").fails().assert_stderr_has("the deepest is 2");
    let skylake = Machine::new("old-kernel");
    skylake.perf_cli("stat --topdown true").fails().assert_stderr_has("list --download");
}

#[test]
fn an_early_neoverse_n2_counts_a_stalled_slot_too_many_in_each_cycle() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = neoverse();
    let outcome = machine.perf_cli(FIRST_LEVEL).env("PERF_CPUID", "0x410fd490").succeeds();
    assert_figures(&outcome, &named(OTHERS, [7.5, 13.1, 40.0, 39.4]));
}

#[test]
fn the_makers_formulas_correct_those() {
    needs!(Need::SharedFolder, Need::PerfEvents, Need::CCompiler);
    let run = |machine: Machine, words| with_real_tables(&machine, words).succeeds();
    assert_figures(&run(xeon(), FIRST_LEVEL), &named(INTEL, [18.0, 12.0, 40.0, 30.0]));
    let parts = [13.0, 5.0, 8.0, 4.0, 30.0, 10.0, 5.0, 25.0];
    assert_figures(&run(xeon(), SECOND_LEVEL), &named(INTEL_PARTS, parts));
    assert_figures(&run(neoverse(), FIRST_LEVEL), &named(OTHERS, [19.0, 14.0, 37.0, 30.0]));
    run(xeon(), "stat --topdown true")
        .assert_stderr_has("-e topdown.backend_bound_slots:P -- true");
}

#[test]
fn the_advised_command_samples_the_bottlenecks_event() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (machine, bottleneck, config) in [
        (xeon(), "tma_backend_bound, at 40.0%", 0x02a4),
        (neoverse(), "backend_bound, at 40.0%", 0x3d),
        (amd(), "backend_bound, at 30.0%", 0x1_0000_1ea0),
    ] {
        machine.scratch.copy_in(workload("hot.c"));
        let stat =
            machine.perf_cli("stat --topdown -- sh -c").arg("taskset -c 0 ./hot # it's").succeeds();
        stat.assert_stderr_has(&format!("The bottleneck is {bottleneck}."));
        let command = stat.stderr.lines().find(|line| line.contains("perf-cli record")).unwrap();
        machine.take_opened();
        let path = format!("{}:/usr/bin:/bin", perf_cli().parent().unwrap().display());
        machine.simulate(machine.scratch.shell(command)).env("PATH", path).succeeds();
        assert_eq!(machine.take_opened()[0].config[0], config);
        machine.scratch.perf_cli("report --stdio").succeeds().assert_stdout_has("hot_leaf");
    }
}

#[test]
fn busy_cores_and_impossible_shares_are_called_that() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.set_counts("cpu", &[(0x8000, 17_000)]);
    machine
        .perf_cli("stat --topdown true")
        .succeeds()
        .assert_stderr_has("No kind of stall stands out");
    let machine = Machine::new("amd");
    machine.set_counts("cpu", &[(0xc1, 9000)]);
    machine.perf_cli("stat --topdown true").succeeds().assert_stderr_has("the counts disagree");
}
