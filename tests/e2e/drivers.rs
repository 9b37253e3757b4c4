//! The command lines with which other tools drive perf, and what those tools read in the output.

use std::fs;

use harness::{Arch, HOT_CHAIN, Machine, Need, Scratch, needs, perf_cli, workload};
use serde_json::Value;

fn fields(text: &str, separator: char) -> Vec<Vec<&str>> {
    let lines = text.lines().filter(|line| line.contains(separator));
    lines.map(|line| line.split(separator).collect()).collect()
}

fn text_of(scratch: &Scratch, file: &str) -> String {
    String::from_utf8(scratch.read(file)).unwrap()
}

#[test]
fn jmh_tries_each_event_and_then_counts_them() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    let stat = |words: &str| machine.perf_cli("stat --log-fd 2").words(words).words("echo 1");
    stat("--delay 1").succeeds().assert_stderr_has("seconds time elapsed");
    let detailed = stat("--detailed --detailed --detailed").succeeds();
    detailed.assert_stderr_has("Performance counter stats").assert_stderr_has("dTLB-loads");

    let counted = stat("--field-separator , --event cycles,instructions").succeeds();
    assert_eq!(counted.stdout, "1\n");
    let lines = fields(&counted.stderr, ',');
    assert_eq!(
        [&lines[0][..3], &lines[1][..3]],
        [["1000", "", "cycles"], ["1000", "", "instructions"]]
    );
    // It leaves out the events that give one of these two answers.
    let lacking = stat("--field-separator , --event stalled-cycles-backend").succeeds();
    lacking.assert_stderr_has("<not supported>,,stalled-cycles-backend,");
    stat("--field-separator , --event no-such-event").fails();
}

#[test]
fn jmh_gets_a_time_an_event_and_a_place_on_each_line() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let hot = scratch.copy_in(workload("hot.c"));
    scratch.perf_cli("record --freq 1000 --event cpu-clock:u --output jmh.data ./hot").succeeds();
    let script = scratch.perf_cli("script --fields time,event,ip,sym,dso --input jmh.data");
    let text = script.succeeds().stdout;
    let mut in_leaf = 0;
    for line in text.lines() {
        let [time, event, ip, symbol, .., dso] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            panic!("{line}");
        };
        assert!(time.strip_suffix(':').unwrap().parse::<f64>().is_ok(), "{line}");
        assert!(event == "cpu-clock:u:" && u64::from_str_radix(ip, 16).is_ok(), "{line}");
        in_leaf += usize::from(symbol == "hot_leaf" && dso == format!("({})", hot.display()));
    }
    assert!(2 * in_leaf > text.lines().count(), "{text}");
}

#[test]
fn rustc_perf_and_toplev_read_their_counts_from_a_descriptor() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.set_counts("cpu", &[(0xc0, 700), (0x3c, 500)]);
    let logged = |words: &str| {
        let shell = machine.scratch.shell(&format!("$PERF_CLI {words} 3>log"));
        machine.simulate(shell).succeeds().assert_quiet();
        text_of(&machine.scratch, "log")
    };
    let starts = |text: &str, count: usize| -> Vec<String> {
        fields(text, ';').iter().map(|line| line[..count].join(" ")).collect()
    };
    let plain = logged("stat -x';' --log-fd 3 -e instructions:u,cycles:u,task-clock,faults true");
    assert_eq!(starts(&plain, 3)[..2], ["700  instructions:u", "500  cycles:u"]);
    assert!(fields(&plain, ';').iter().all(|line| line[4] == "100.00"), "{plain}");

    let by_core = logged("stat -x';' --log-fd 3 -a --per-core -e '{cycles,instructions}' true");
    assert_eq!(
        starts(&by_core, 5)[..2],
        ["S0-D0-C0 2 1000  cycles", "S0-D0-C0 2 1400  instructions"]
    );
    let by_socket = logged("stat -x';' --log-fd 3 -a --per-socket -e cycles true");
    assert_eq!(starts(&by_socket, 5), ["S0 4 2000  cycles", "S1 4 2000  cycles"]);

    logged("stat record -x';' --log-fd 3 -a -e cycles true");
    let stored = machine.perf_cli("stat report -x; -i perf.data --per-socket").succeeds();
    assert_eq!(starts(&stored.stderr, 5), starts(&by_socket, 5));
}

#[test]
fn dashboards_read_intervals_on_standard_error() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let stat = |form: &str| {
        let words = format!("stat {form} -I 20 --interval-count 3 -e task-clock,faults sh -c");
        let outcome = scratch.perf_cli(&words).arg("while :; do :; done").succeeds();
        assert_eq!(outcome.stdout, "");
        outcome.stderr
    };
    let csv = stat("-x,");
    let events = Vec::from_iter(fields(&csv, ',').iter().map(|line| line[3]));
    assert_eq!(events, ["task-clock", "faults"].repeat(3));
    let json = stat("-j");
    let objects =
        Vec::from_iter(json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(Vec::from_iter(objects.iter().map(|line| line["event"].as_str().unwrap())), events);
    assert!(
        objects.iter().all(|line| line["interval"].is_f64() && line["counter-value"].is_string())
    );
}

#[test]
fn pyperf_records_its_worker_only_while_it_says_so() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let steered = r#"mkfifo commands acks; cp hot warm-up
        "$PERF_CLI" record --pid $$ --control fifo:commands,acks --output worker.data &
        exec 3>commands 4<acks
        say() { echo $1 >&3; read -r answer <&4; test "$answer" = ack; }
        say disable; ./warm-up; say enable; ./hot; say disable; ./warm-up; say stop; wait $!"#;
    scratch.shell(steered).succeeds();
    let names = scratch.perf_cli("script -F comm -i worker.data").succeeds().stdout;
    assert!(names.contains("hot") && !names.contains("warm-up"), "{names}");
}

#[test]
fn gprofiler_and_aperf_take_a_file_on_each_signal_and_add_jit_code() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("jit.c"));
    let script = r#"mkdir out
        ./perf-cli record -F 99 -g -o out/perf.fp --switch-output=60s,signal --switch-max-files=1 \
            -m 129 -k 1 -a 2>log &
        until test -e out/perf.fp; do sleep 0.1; done
        newest() { ls out/perf.fp.* 2>/dev/null | tail -n 1; }
        switch() {
            before=$(newest); kill -USR2 $!
            while test "$(newest)" = "$before"; do sleep 0.1; done
        }
        sleep 1; switch; ./jit dump .; switch
        cp "$(newest)" taken.data
        kill $!; wait $! || true
        ls out >kept
        ./perf-cli inject --jit -i taken.data -o injected.data
        ./perf-cli script -F +pid -i injected.data >text"#;
    scratch.guest(Arch::Amd64, script).succeeds();
    assert_eq!(text_of(&scratch, "kept").lines().count(), 1);
    let text = text_of(&scratch, "text");
    let sample = text.split("\n\n").find(|sample| sample.contains("/jitted-")).expect(&text);
    let (pid, tid) = sample.split_whitespace().nth(1).unwrap().split_once('/').unwrap();
    assert!(tid.parse::<u32>().is_ok() && sample.contains(&format!("/jitted-{pid}-")), "{sample}");
}

#[test]
fn lkp_tests_profile_the_system_and_its_scheduler() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("hot.c"));
    let script = "./perf-cli record -q -ag --realtime=1 -m 256 -F 199 -o system.data ./hot
        ./perf-cli report --header -U --sort=dso,symbol -i system.data >report
        ./perf-cli sched record -o sched.data sh -c 'sleep 0.1; ./hot'
        ./perf-cli sched latency -i sched.data >latency
        ./perf-cli sched timehist -i sched.data >timehist";
    scratch.guest(Arch::Amd64, script).succeeds();
    let [report, latency, timehist] = ["report", "latency", "timehist"]
        .map(|file| fs::read_to_string(scratch.path(file)).unwrap());
    assert!(
        report.contains("# cmdline : ") && report.contains("# Children      Self  Shared Object"),
        "{report}"
    );
    for function in HOT_CHAIN {
        let is_its_row =
            |line: &str| line.contains("%  hot ") && line.contains(&format!("[.] {function}"));
        assert!(report.lines().any(is_its_row), "{function} is not in {report}");
    }
    assert!(!report.contains("[.] 0x") && !report.contains("[k] 0x"), "{report}");
    assert!(latency.contains("|    Avg delay    |") && latency.contains("  hot:"), "{latency}");
    assert!(timehist.contains("wait time") && timehist.contains(" sleep["), "{timehist}");
}
