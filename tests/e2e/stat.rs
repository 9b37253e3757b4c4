//! `stat`: exact counts, in perf's shapes.

mod files;
mod runs;

use harness::{
    Arch, Command, HOT_TRACEPOINT, Need, Outcome, Peer, Scratch, Signal, allowed_cpus, needs,
    perf_cli, workload,
};
use serde_json::Value;

const SLEEPS: &str = "syscalls:sys_enter_clock_nanosleep";

/// The text with each number, and the spaces that align it, as one `9` at the same column.
fn shape(text: &str) -> String {
    let is_text = text.contains("Performance counter") || text.contains("counts unit");
    let mut shape = String::new();
    for line in
        text.lines().filter(|line| !line.starts_with("Warning") && !line.starts_with("workload '"))
    {
        let line = line.split("( +-").next().unwrap().trim_end();
        let mut characters = line.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '0'..='9' if characters.peek().is_some_and(char::is_ascii_digit) => {
                    shape.extend(is_text.then_some(' '));
                }
                '0'..='9' => shape.push('9'),
                _ => shape.push(character),
            }
        }
        shape.push('\n');
    }
    shape
}

fn count<'t>(csv: &'t str, event: &str) -> &'t str {
    let line = csv.lines().find(|line| line.contains(&format!(",{event},")));
    line.unwrap_or_else(|| panic!("no {event} in {csv}")).split(',').next().unwrap()
}

#[test]
fn fifty_one_sleeps_are_counted_exactly_in_every_shape() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.copy_in(workload("waits.c"));
    for (flags, start) in [
        ("", "                51      syscalls"),
        ("-x,", "51,,syscalls"),
        ("-j", r#"{"counter-value" : "51.000000", "unit" : "", "event" : "syscalls"#),
        ("-r 2 -x;", "51;;syscalls"),
        ("-r 2 -j", r#""51.000000""#),
        ("-I 100000", " 51      syscalls"),
        ("-I 100000 -x,", ",51,,syscalls"),
        ("-I 100000 -j", r#"{"interval" : "#),
    ] {
        let words = format!("stat {flags} -e {SLEEPS},task-clock ./waits sleeps 51");
        let ours = scratch.perf_cli(&words).env("LC_ALL", "de_DE.UTF-8").succeeds();
        ours.assert_stderr_has(start);
        assert_eq!(ours.stdout, "");
        assert_eq!(
            shape(&ours.stderr),
            shape(&scratch.peer(Peer::Perf7, &words).succeeds().stderr),
            "{flags}"
        );
    }
}

#[test]
fn counting_starts_at_exec_and_follows_children_probes_and_filters() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let events = format!(
        "-e {HOT_TRACEPOINT} --filter policy<5 -e syscalls:sys_enter_execve,uprobe:./hot:hot_leaf"
    );
    let counted = |flags: &str| {
        scratch
            .perf_cli(&format!(
                "stat -x, {flags} {events} ./hot --fork --millis 1 --calls 9 --exit 3"
            ))
            .run()
    };
    let outcome = counted("");
    outcome.assert_status(3);
    let counts = [HOT_TRACEPOINT, "syscalls:sys_enter_execve", "probe_hot:hot_leaf"]
        .map(|event| count(&outcome.stderr, event));
    assert_eq!(counts, ["5", "0", "1"]);
    assert_eq!(count(&counted("--no-inherit").stderr, HOT_TRACEPOINT), "0");
}

#[test]
fn the_default_set_has_derived_figures_and_an_ordinary_user_gets_it() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let outcome =
        scratch.perf_cli_unprivileged("stat -j").arg(scratch.copy_in(workload("hot.c"))).succeeds();
    let lines: Vec<Value> =
        outcome.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let figure = |event: &str, key: &str| -> f64 {
        let line =
            lines.iter().find(|line| line["event"].as_str().unwrap().starts_with(event)).unwrap();
        line[key].as_str().unwrap().parse().unwrap()
    };
    let clock = figure("task-clock", "counter-value");
    assert!(
        clock >= 150.0 && (0.001..1.05).contains(&figure("task-clock", "metric-value")),
        "{outcome}"
    );
    let rate = figure("page-faults", "counter-value") / clock * 1000.0;
    assert!((figure("page-faults", "metric-value") - rate).abs() < 0.01, "{outcome}");
}

#[test]
fn an_unsupported_counter_does_not_stop_the_others() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let words = "stat -x, -o out -e {software/config=99/u,page-faults:u},software/config=98/u,task-clock:u true";
    scratch.perf_cli(words).succeeds().assert_quiet();
    scratch.perf_cli("stat -x, -o out --append -e cs:u true").succeeds();
    let text = String::from_utf8(scratch.read("out")).unwrap();
    let lines = text.lines().filter(|line| line.contains(','));
    let is_supported = lines.map(|line| !line.starts_with("<not"));
    assert_eq!(Vec::from_iter(is_supported), [false, true, false, true, true], "{text}");
    assert_eq!(count(&text, "software/config=99/u"), "<not supported>");
    assert_eq!(text.matches("# started on").count(), 2);
}

#[test]
fn a_running_process_is_counted_by_thread_until_it_ends() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.shell("mkfifo commands").succeeds();
    let mut target =
        scratch.command(workload("hot.c")).words("--thread --wait --calls 7 --millis 1").spawn();
    let tid = target.wait_for_line("ready").replace("ready ", "");
    let words = format!(
        "stat -x, --per-thread -D -1 --control fifo:commands -e {HOT_TRACEPOINT} -p {}",
        target.pid()
    );
    let mut stat = scratch.perf_cli(&words).spawn();
    scratch.shell("echo enable >commands").succeeds();
    stat.wait_for_line("Events enabled");
    target.signal(Signal::SIGUSR1);
    stat.wait().assert_status(0).assert_stderr_has(&format!("hot-{tid},7,,"));
}

/// A shell that turns the events on for two of its sleeps, in each of six rounds.
struct SwitchingShell {
    scratch: Scratch,
    script: String,
}

impl SwitchingShell {
    fn new(hear_ack: &str) -> Self {
        let scratch = Scratch::new();
        scratch.copy_in(workload("waits.c"));
        scratch.shell("mkfifo commands acks").succeeds();
        let script = format!(
            "say() {{ echo $1 >commands; {hear_ack}; }}
            for round in 1 2 3 4 5 6; do
                ./waits sleeps 1; say enable; ./waits sleeps 2; say disable; ./waits sleeps 4
            done"
        );
        Self { scratch, script }
    }

    fn run_under(&self, tool: Command) -> Outcome {
        let flags = format!("-D -1 --control fifo:commands,acks -e {SLEEPS} -- sh -c");
        tool.words(&flags).arg(&self.script).succeeds()
    }

    fn counted_sleeps(&self) -> String {
        count(&self.run_under(self.scratch.perf_cli("stat -x,")).stderr, SLEEPS).to_owned()
    }

    fn recorded_sleeps(&self) -> usize {
        self.run_under(self.scratch.perf_cli("record"));
        self.scratch.perf_cli("script").succeeds().stdout.lines().count()
    }
}

#[test]
fn a_workload_can_turn_counting_and_recording_on_and_off() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let shell = SwitchingShell::new("read answer <acks");
    assert_eq!(shell.counted_sleeps(), "12");
    assert_eq!(shell.recorded_sleeps(), 12);
}

#[test]
fn switches_are_acknowledged_in_perfs_bytes() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let shell = SwitchingShell::new("head -c 5 acks >>heard");
    shell.run_under(shell.scratch.perf_cli("stat"));
    shell.run_under(shell.scratch.perf_cli("record"));
    shell.run_under(shell.scratch.peer(Peer::Perf7, "stat"));
    assert_eq!(shell.scratch.read("heard"), b"ack\n\0".repeat(3 * 12));
}

#[test]
fn a_switch_reaches_a_child_that_is_being_forked() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let shell = SwitchingShell::new("head -c 5 acks");
    assert_eq!(shell.counted_sleeps(), "12");
    assert_eq!(shell.recorded_sleeps(), 12);
}

#[test]
fn a_switch_reaches_every_child_of_a_workload_that_never_stops_forking() {
    needs!(Need::Tracepoints, Need::CCompiler);
    // The shell that talks to us is itself a child, and hears the answer through two more.
    let mut shell = SwitchingShell::new("head -c 5 acks | cat");
    shell.script = format!(
        "while [ ! -e done ]; do (true); done & ({}); : >done; wait; rm done",
        shell.script
    );
    assert_eq!(shell.counted_sleeps(), "12");
    assert_eq!(shell.recorded_sleeps(), 12);
}

#[test]
fn what_a_thread_does_on_some_cpus_is_counted_once_and_the_rest_not_at_all() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::TwoCpus);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let [first, second, ..] = allowed_cpus()[..] else { unreachable!() };
    let work = format!(
        "taskset -c {first} ./hot --calls 3 --millis 20; taskset -c {second} ./hot --calls 40 --millis 20"
    );
    for (cpus, expected) in [(format!("{first}"), "3"), (format!("{first},{second}"), "43")] {
        scratch.shell("rm -f go; mkfifo go").succeeds();
        let target = scratch.command("sh").arg("-c").arg(format!("read line <go; {work}")).spawn();
        let words = format!("stat -x, -e {HOT_TRACEPOINT} -C {cpus} -p {} sh -c", target.pid());
        let said = scratch.perf_cli(&words).arg("echo >go; exec sleep 300").succeeds().stderr;
        assert_eq!(count(&said, HOT_TRACEPOINT), expected, "{said}");
        assert!(said.contains(",100.00,"), "{said}");
    }

    let event = format!("{HOT_TRACEPOINT}/cpu={second},name=there/");
    let stat = scratch.perf_cli(&format!("stat -x, -e {event},{HOT_TRACEPOINT} sh -c"));
    let said = stat.arg(&work).succeeds().stderr;
    assert_eq!([count(&said, "there"), count(&said, HOT_TRACEPOINT)], ["40", "43"]);
    scratch.perf_cli(&format!("record -e {event} sh -c")).arg(&work).succeeds();
    assert_eq!(scratch.perf_cli("script").succeeds().stdout.lines().count(), 40);
    let by_thread = scratch.perf_cli(&format!("record --per-thread -e {event} true"));
    by_thread.fails().assert_stderr_has("the term cpu=");
}

#[test]
fn a_timeout_ends_the_workload_and_bad_input_never_starts_it() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch
        .perf_cli("stat --timeout 50 -e task-clock:u sleep 1000")
        .succeeds()
        .assert_stderr_has("seconds time elapsed");
    for (flags, message) in [
        ("-A", "add -a"),
        ("--per-thread", "give -p"),
        ("-e nothing", "nothing"),
        ("-o no/folder", "cannot write"),
        ("--control fifo:missing", "cannot use missing"),
        ("--cputype nothing", "this machine has no"),
        ("--smi-cost", "does not support"),
    ] {
        scratch
            .perf_cli("stat")
            .words(flags)
            .words("touch started")
            .fails()
            .assert_stderr_has(message);
    }
    assert!(!scratch.path("started").exists());
}

#[test]
fn whole_cpus_and_cgroups_have_perfs_shapes() {
    needs!(Need::Guest(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let script = "mkdir /tmp/groups; mount -t cgroup2 none /tmp/groups
        ./perf-cli stat -a -A -x, -e cpu-clock true
        ./perf-cli stat -C 0 -e cs true
        ./perf-cli stat -a -j -e cs -G / true";
    let outcome = scratch.guest(Arch::Amd64, script).succeeds();
    let text = outcome.stdout.clone() + &outcome.stderr;
    for part in [
        "CPU0,",
        ",msec,cpu-clock,",
        "stats for 'CPU(s) 0':",
        r#""event" : "cs", "cgroup" : "/", "#,
    ] {
        assert!(text.contains(part), "no {part} in {outcome}");
    }
}
