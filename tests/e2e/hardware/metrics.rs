//! `stat -M`: formulas, groups of counters, and what is said of doubtful figures.

use std::collections::BTreeSet;

use harness::{Machine, Need, needs};
use serde_json::Value;

use super::{assert_figures, figures, with_real_tables, with_tables};

#[test]
fn each_formats_formulas_are_worked_out() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let stat =
        |machine, flags: &str| with_tables(machine, &format!("stat -j {flags} true")).succeeds();
    let xeon = Machine::new("xeon");
    xeon.set_counts("cpu", &[(0x20d1, 80), (0x0104_20d1, 40), (0xc0, 1000), (0x3c, 400)]);
    let loads = stat(&xeon, "-M loads,INSN_PER_CYCLE");
    assert_figures(&loads, &[("misses", 8.0), ("bursts", 0.5), ("insn_per_cycle", 2.5)]);
    loads.assert_stderr_has(r#""metric-unit" : "%  misses", "metric-threshold" : "bad""#);
    loads.assert_stderr_has("latency: no figure, as it needs LOADS.MISS:retire_latency");
    // Two controllers in each of two sockets count 1,000 each.
    assert_figures(&stat(&xeon, "-M bytes_by_socket"), &[("bytes_by_socket", 128_000.0)]);

    let amd = Machine::new("amd");
    amd.set_counts("cpu", &[(0x2_0000_048f, 400), (0x76, 1000)]);
    assert_figures(
        &stat(&amd, "-M miss_ratio,per_thread"),
        &[("miss_ratio", 40.0), ("per_thread", 0.2)],
    );
    let neoverse = Machine::new("neoverse");
    neoverse.set_counts("armv8_pmuv3_0", &[(0x34, 250)]);
    assert_figures(&stat(&neoverse, "-M walking"), &[("walking", 25.0)]);
}

#[test]
fn events_are_shared_and_grouped_to_fit_their_counters() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    let groups = |flags: &str| {
        let outcome = with_tables(&machine, &format!("stat -j -M Ports {flags} true")).succeeds();
        assert_figures(&outcome, &[("low_ports", 3e3), ("high_ports", 3e3), ("first_ports", 2e3)]);
        let opened = machine.take_opened();
        let groups = opened.chunk_by(|_, next| !next.is_leader);
        groups
            .map(|group| group.iter().map(|event| event.config[0] >> 8).collect())
            .collect::<Vec<Vec<_>>>()
    };
    // These events can use only four counters.
    assert_eq!(groups(""), [[1, 2, 3], [4, 5, 6]]);
    assert_eq!(groups("--metric-no-merge"), [&[1, 2, 3][..], &[4, 5, 6], &[1, 2]]);
    assert_eq!(groups("--metric-no-group"), [[1], [2], [3], [4], [5], [6]]);
}

#[test]
fn no_group_needs_the_watchdogs_counter() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("amd");
    let leaders = || {
        machine.perf_cli("stat --topdown true").succeeds();
        machine.take_opened().iter().filter(|event| event.is_leader).count()
    };
    assert_eq!(leaders(), 1);
    machine.write("proc/sys/kernel/nmi_watchdog", "1");
    assert_eq!(leaders(), 2);
}

#[test]
fn a_figure_from_multiplexed_or_missing_counts_says_so_in_every_shape() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.write("sys/bus/event_source/devices/cpu/simulated/counters", "3");
    for shape in ["", "-x,", "-j", "-I 10000"] {
        for only in ["", "--metric-only"] {
            let words = format!("stat {shape} {only} -M low_ports,high_ports,bytes_by_socket true");
            let outcome = with_tables(&machine, &words).succeeds();
            outcome
                .assert_stderr_has("3000.0")
                .assert_stderr_has("counts that ran for 50% of the time");
            outcome.assert_stderr_has("no figure, as UNC_M_READS is not supported");
        }
    }
}

#[test]
fn a_faulty_formula_gets_a_message_and_no_figure() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("amd");
    let stat = |flags: &str| with_tables(&machine, &format!("stat {flags} true"));
    stat("-M first")
        .fails()
        .assert_stderr_has("cannot measure first: the formula of second refers to itself");
    stat("-M cut").fails().assert_stderr_has("cannot be read from 'its end' on");
    stat("-M mis_ratio").fails().assert_stderr_has("did you mean 'miss_ratio'?");
    let group = stat("-j -M Faulty").succeeds();
    assert_figures(&group, &[("by_zero", f64::NAN)]);
    group.assert_stderr_has("divides by zero").assert_stderr_has("refers to itself");
}

#[test]
fn each_place_has_its_own_row() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("hybrid");
    machine.set_counts("cpu_core", &[(0xc0, 3000)]);
    let rows = machine.perf_cli("stat -x, -a -A --metric-only -M insn_per_cycle true").succeeds();
    let heading =
        "cpu,instructions  cpu_atom/insn_per_cycle,instructions  cpu_core/insn_per_cycle,";
    assert_eq!(rows.stderr, format!("{heading}\nCPU0,,3.0,\nCPU1,1.0,,\n"));
}

/// The simulated kernel refuses a group that is too large, and shares without their leader.
#[test]
fn nearly_every_published_metric_can_be_measured_all_at_once() {
    needs!(Need::SharedFolder, Need::PerfEvents, Need::CCompiler);
    let unmeasurable = [
        (
            "xeon",
            &["cpu_utilization", "tma_info_system_power", "tma_info_thread_slots_utilization"][..],
        ),
        ("neoverse", &[]),
    ];
    for (name, expected) in unmeasurable {
        let machine = Machine::new(name);
        let listed: Vec<Value> =
            serde_json::from_str(&with_real_tables(&machine, "list -j metric").succeeds().stdout)
                .unwrap();
        let names: BTreeSet<_> =
            listed.iter().map(|metric| metric["MetricName"].as_str().unwrap()).collect();
        let wanted: Vec<_> = names.into_iter().filter(|name| !expected.contains(name)).collect();
        let outcome =
            with_real_tables(&machine, &format!("stat -j -C 0 -M {} true", wanted.join(",")))
                .succeeds();
        assert_eq!(figures(&outcome).len(), wanted.len());
        for metric in expected {
            with_real_tables(&machine, &format!("stat -a -M {metric} true"))
                .fails()
                .assert_stderr_has("cannot measure");
        }
    }
}
