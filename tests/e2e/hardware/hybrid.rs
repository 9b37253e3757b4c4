//! Machines with two kinds of core.

use harness::{Machine, Need, Terminal, allowed_cpus, needs, workload};

use super::counts;

/// Records `hot.c` on the large core, and a shell's loop on the small one.
fn recorded(name: &str, flags: &str) -> Machine {
    assert!(allowed_cpus().starts_with(&[0, 1]), "the simulated cores are the real CPUs 0 and 1");
    let machine = Machine::new(name);
    let both = r#"taskset -c 0 "$0" --millis 200
        taskset -c 1 sh -c 'n=0; while [ $n -lt 20000 ]; do n=$((n + 1)); done'"#;
    let record = machine.perf_cli(&format!("record -g {flags} -- sh -c"));
    record.arg(both).arg(workload("hot.c")).succeeds();
    machine
}

fn sum_of_last_words(text: &str) -> u64 {
    text.lines().filter_map(|line| line.split_whitespace().last()?.parse::<u64>().ok()).sum()
}

#[test]
fn views_add_up_both_kinds_of_core_and_either_can_be_chosen() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::TwoCpus);
    for (name, large, small) in
        [("hybrid", "cpu_core", "cpu_atom"), ("big-little", "armv8_cortex_a53", "armv8_cortex_a72")]
    {
        let Machine { scratch, .. } = recorded(name, "");
        let periods = scratch.perf_cli("script -G -F period,event").succeeds().stdout;
        let on = |pmu: &str| -> u64 {
            let own = periods.lines().filter(|line| line.contains(&format!(" {pmu}/cycles/P")));
            own.map(|line| line.split_whitespace().next().unwrap().parse::<u64>().unwrap()).sum()
        };
        assert!(on(large) > 0 && on(small) > 0, "{periods}");
        let folded = |flags: &str| {
            let outcome =
                scratch.perf_cli(&format!("export --format folded -o - {flags}")).succeeds();
            assert!(!outcome.stderr.contains("only the event"), "{outcome}");
            sum_of_last_words(&outcome.stdout)
        };
        for flags in ["", "-e cycles", "-e cycles:P"] {
            assert_eq!(folded(flags), on(large) + on(small), "{name} {flags}");
        }
        assert_eq!(folded(&format!("-e {small}/cycles/P")), on(small));
        scratch.perf_cli("flamegraph -i perf.data -o -").succeeds().assert_stdout_has("hot_leaf");
        scratch.perf_cli("diff perf.data perf.data").succeeds().assert_stdout_has("hot_leaf");
        let report = scratch.perf_cli("report --stdio -g none").succeeds();
        for pmu in [large, small] {
            report.assert_stdout_has(&format!("of event '{pmu}/cycles/P'"));
        }
    }
}

#[test]
fn the_browser_has_one_event_for_both() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::TwoCpus, Need::Tmux);
    let Machine { scratch, .. } = recorded("hybrid", "");
    let screen = Terminal::run(&scratch, "$PERF_CLI report").wait_for("hot_leaf");
    assert!(screen.contains("'cycles:P'") && !screen.contains("cpu_atom"), "{screen}");
}

#[test]
fn wall_time_has_the_time_on_both() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::TwoCpus);
    let Machine { scratch, .. } = recorded("hybrid", "--off-cpu");
    let stacks = scratch.perf_cli("export --wall --format folded -o -").succeeds().stdout;
    assert!(stacks.lines().any(|stack| stack.contains(";hot_leaf ")), "{stacks}");
}

#[test]
fn a_merged_count_has_a_thread_once_and_not_once_for_each_kind() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("hybrid");
    machine.set_counts("cpu_core", &[(0x3c, 4000)]);
    machine.set_counts("cpu_atom", &[(0x3c, 2000)]);
    let counted =
        |flags| counts(&machine.perf_cli(&format!("stat -x, {flags} -e cycles true")).succeeds());
    assert_eq!(counted(""), ["2000,,cpu_atom/cycles/", "4000,,cpu_core/cycles/"]);
    assert_eq!(counted("--no-scale"), ["500,,cpu_atom/cycles/", "3000,,cpu_core/cycles/"]);
    assert_eq!(counted("--hybrid-merge"), ["3500,,cycles"]);
    assert_eq!(counted("--hybrid-merge -a"), ["6000,,cycles"]);
}

#[test]
fn without_extended_types_a_generic_event_is_opened_on_each_kinds_cpus() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("big-little");
    machine.set_counts("armv8_cortex_a53", &[(0x8, 2000)]);
    machine.set_counts("armv8_cortex_a72", &[(0x8, 6000)]);
    let counted = |flags| counts(&machine.perf_cli(&format!("stat -x, {flags} true")).succeeds());
    // The thread spends half of its time on each.
    assert_eq!(
        counted("-e instructions"),
        ["1000,,armv8_cortex_a53/instructions/", "3000,,armv8_cortex_a72/instructions/"]
    );
    assert_eq!(counted("-e instructions --hybrid-merge"), ["4000,,instructions"]);
    assert_eq!(counted("-e LLC-loads -a --hybrid-merge"), ["2000,,LLC-loads"]);

    machine.write("sys/simulated/extended_types", "yes");
    machine.take_opened();
    counted("-e instructions");
    let opened = machine.take_opened().into_iter().map(|event| (event.config[0], event.cpu));
    assert!(Vec::from_iter(opened).ends_with(&[(8 << 32 | 1, -1), (9 << 32 | 1, -1)]));
}
