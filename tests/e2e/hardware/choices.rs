//! The flags of `stat` and `list` that choose PMUs, lines and groups of metrics.

use harness::{Machine, Need, Peer, needs};

use super::{assert_figures, counts};

#[test]
fn one_kind_of_core_or_one_pmu_of_a_family_is_counted_alone() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let hybrid = Machine::new("hybrid");
    let words = "stat -x, -a --cputype atom -e cycles,instructions true";
    let ours = counts(&hybrid.perf_cli(words).succeeds());
    assert_eq!(ours, ["1000,,cpu_atom/cycles/", "1000,,cpu_atom/instructions/"]);
    assert_eq!(ours, counts(&hybrid.peer(Peer::Perf7, words).succeeds()));
    for flags in ["", "--topdown"] {
        let text = hybrid.perf_cli(&format!("stat -x, --cputype core {flags} true")).succeeds();
        assert!(!text.assert_stderr_has("cpu_core").stderr.contains("cpu_atom"), "{text}");
    }
    let wrong = hybrid.perf_cli("stat --cputype big true").fails();
    wrong.assert_stderr_has("give cpu_atom or cpu_core");
    let listed = hybrid.perf_cli("list --debug --raw-dump --cputype atom pmu").succeeds();
    listed.assert_stdout_has("cpu_atom/topdown-retiring/").assert_stderr_has("GenuineIntel-6-97");
    assert!(!listed.stdout.contains("cpu_core"), "{listed}");

    let xeon = Machine::new("xeon");
    xeon.set_counts("uncore_imc_1", &[(0x1, 20)]);
    let words = "stat -x, -C 0 --no-affinity --pmu-filter imc_1 -e imc/clockticks/,cycles true";
    let ours = counts(&xeon.perf_cli(words).succeeds());
    assert_eq!(ours, ["20,ticks,uncore_imc_1/clockticks/", "1000,,cycles"]);
}

#[test]
fn a_percore_event_has_its_cores_sum() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let machine = Machine::new("xeon");
    for (flag, first) in [("", "S0-D0-C0,2000,"), ("--percore-show-thread", "CPU0,2000,")] {
        let words =
            format!("stat -x, -a -A {flag} -e cpu/cpu-cycles,percore=1,name=c/,instructions true");
        let ours = counts(&machine.perf_cli(&words).succeeds());
        assert!(
            ours[0].starts_with(first) && ours.contains(&"CPU1,1000,,instructions".into()),
            "{ours:?}"
        );
        assert_eq!(ours, counts(&machine.peer(Peer::Perf7, &words).succeeds()));
    }
}

#[test]
fn events_that_never_happened_can_be_hidden() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let machine = Machine::new("xeon");
    machine.set_counts("cpu", &[(0xc5, 0), (0xc0, 3000)]);
    let words = "stat -x, --hide-zero-events -e cycles,branch-misses,stalled-cycles-backend true";
    let ours = counts(&machine.perf_cli(words).succeeds());
    assert_eq!(ours, ["1000,,cycles", "<not supported>,,stalled-cycles-backend"]);
    assert_eq!(ours, counts(&machine.peer(Peer::Perf7, words).succeeds()));

    let only = |events: &str| {
        let words = format!("stat -x, --hide-zero-events --metric-only -e {events} true");
        machine.perf_cli(&words).succeeds()
    };
    only("instructions,cycles").assert_stderr_has("insn_per_cycle,\n3.0");
    only("branches").assert_stderr_has("name metrics with -M");
}

#[test]
fn transactions_are_measured_where_the_core_counts_them() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.perf_cli("stat -T true").fails().assert_stderr_has("needs Intel's TSX");
    for (event, config) in [("cycles-t", 0xe1), ("cycles-ct", 0xe2), ("tx-start", 0xe3)] {
        let path = format!("sys/bus/event_source/devices/cpu/events/{event}");
        machine.write(&path, &format!("event={config:#x}"));
    }
    machine.set_counts("cpu", &[(0x3c, 1000), (0xe1, 400), (0xe2, 300), (0xe3, 8)]);
    let expected = [
        ("tsx_transactional_cycles", 40.0),
        ("tsx_aborted_cycles", 10.0),
        ("tsx_cycles_per_transaction", 50.0),
    ];
    assert_figures(&machine.perf_cli("stat -j -T true").succeeds(), &expected);
}
