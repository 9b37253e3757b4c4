//! `latency`.

use harness::{Arch, Need, Scratch, Signal, compile, needs, perf_cli, workload};
use serde_json::Value;

/// Times functions of a copy of `waits.c`, and gives the JSON and what the program printed.
fn timed(scratch: &Scratch, words: &str) -> (Value, String) {
    scratch.copy_in(workload("waits.c"));
    let outcome = scratch.perf_cli("latency --json -o out.json -x ./waits").words(words).succeeds();
    outcome.assert_quiet();
    let probes = scratch.perf_cli("probe -l").succeeds().stdout;
    assert!(!probes.contains(scratch.path("").to_str().unwrap()), "{probes}");
    (serde_json::from_slice(&scratch.read("out.json")).unwrap(), outcome.stdout)
}

#[test]
fn twelve_calls_across_a_thread_and_a_child() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let (all, printed) = timed(&Scratch::new(), "timed -- ./waits calls");
    let mut measured: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    measured.sort_by(f64::total_cmp);
    assert_eq!((&all["calls"], &all["functions"]["timed"]["calls"]), (&12.into(), &12.into()));
    let figures =
        ["min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"].map(|key| all[key].as_f64().unwrap());
    assert!(figures.is_sorted() && figures[0] >= 2e6, "{all:#}");
    // A call can be preempted outside the program's own clock readings, which moves it up the order.
    assert!(
        figures[1] >= measured[5] * 0.99 && figures[1] <= measured[9] * 1.1,
        "{all:#} {measured:?}"
    );
}

#[test]
fn recursion_pairs_and_calls_that_never_return_are_counted_apart() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let (all, _) =
        timed(&Scratch::new(), "rec?rse jumper quit recurse --slowest 5 -- ./waits tangle");
    let counts = |name: &str| counts(&all["functions"][name]);
    assert_eq!(["recurse", "jumper", "quit"].map(counts), [[4, 0, 0], [1, 3, 0], [0, 1, 0]]);
    assert_eq!(all["calls"], 5);
    let slowest =
        all["slowest"].as_array().unwrap().iter().filter(|call| call["function"] == "recurse");
    for (depth, call) in (1..=4).zip(slowest) {
        let stack = call["stack"].as_array().unwrap();
        assert!(
            stack[..depth].iter().all(|frame| frame == "recurse") && stack[depth] == "main",
            "{all:#}"
        );
        assert!(call["duration_ns"].as_u64().unwrap() >= (5 - depth as u64) * 2_000_000, "{all:#}");
    }
}

#[test]
fn a_running_process_is_timed_as_text() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let mut target =
        scratch.command(scratch.copy_in(workload("hot.c"))).words("--wait --millis 20").spawn();
    target.wait_for_line("ready");
    let mut timer = scratch
        .perf_cli(&format!("latency -x ./hot hot_leaf --slowest 1 -p {}", target.pid()))
        .spawn();
    timer.wait_for_line("Timing");
    target.signal(Signal::SIGUSR1);
    let outcome = timer.wait();
    outcome
        .assert_status(0)
        .assert_stdout_has("\thot_leaf\n\thot_middle\n\thot_outer\n")
        .assert_stdout_has("####");
    assert_eq!(outcome.stdout.lines().nth(1).unwrap().split_whitespace().next(), Some("1"));
}

#[test]
fn go_programs_and_missing_privileges_are_refused_before_the_workload_starts() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Need::Go);
    let scratch = Scratch::new();
    scratch.shell(r#"cp "$(go env GOROOT)/bin/gofmt" ."#).succeeds();
    scratch
        .perf_cli("latency -x ./gofmt main.main -- touch started")
        .fails()
        .assert_stderr_has("crashes a Go program");
    scratch.copy_in(workload("waits.c"));
    scratch
        .perf_cli_unprivileged("latency -x ./waits timed -- touch started")
        .fails()
        .assert_stderr_has("sudo");
    scratch
        .perf_cli("latency -x ./waits timde -- touch started")
        .fails()
        .assert_stderr_has("timed");
    assert!(!scratch.path("started").exists());
}

#[test]
fn tracepoints_without_privilege_name_sudo() {
    needs!(Need::Root, Need::Tracepoints);
    for words in ["--syscall read", "--from sched_waking --to sched_switch"] {
        let scratch = Scratch::new();
        let command = scratch.perf_cli_unprivileged("latency").words(words).words("-- true");
        command.fails().assert_stderr_has("sudo");
    }
}

#[test]
fn a_kernel_function_is_timed() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("waits.c"));
    scratch
        .guest(
            Arch::Amd64,
            "./perf-cli latency --json -o out.json sys_clock_nanosleep -- ./waits sleeps 9",
        )
        .succeeds();
    let all: Value = serde_json::from_slice(&scratch.read("out.json")).unwrap();
    assert!(all["calls"] == 9 && all["min_ns"].as_u64().unwrap() >= 1_000_000, "{all:#}");
}

#[test]
fn a_tracepoint_is_refused_with_commands_that_work() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    for (tracepoint, row) in [
        ("syscalls:sys_enter_newfstat", "  fstat\n"),
        ("raw_syscalls:sys_enter", "  raw_syscalls:sys_enter -> raw_syscalls:sys_enter\n"),
    ] {
        let said = scratch.perf_cli(&format!("latency {tracepoint} -- true")).fails().stderr;
        assert!(said.contains("is a tracepoint") && !said.contains("use a tracepoint"), "{said}");
        let [count, time] = advice(&said, "perf-cli ")[..] else { panic!("{said}") };
        let run = |words| scratch.perf_cli(words).words("-- cat /dev/null").succeeds();
        run(count).assert_stderr_has(tracepoint);
        run(time).assert_stdout_has(row);
    }
}

/// What follows `start` in the quoted parts of a message.
fn advice<'m>(message: &'m str, start: &str) -> Vec<&'m str> {
    message.split('`').skip(1).step_by(2).filter_map(|quoted| quoted.strip_prefix(start)).collect()
}

/// Runs `latency` with a copy of `waits.c` at hand, and gives the JSON.
fn json_of(scratch: &Scratch, arguments: &[&str], words: &str) -> Value {
    scratch.copy_in(workload("waits.c"));
    let command = scratch.perf_cli("latency --json -o out.json").args(arguments).words(words);
    command.succeeds().assert_quiet();
    serde_json::from_slice(&scratch.read("out.json")).unwrap()
}

fn counts(object: &Value) -> [u64; 3] {
    ["calls", "never_returned", "unpaired"].map(|key| object[key].as_u64().unwrap())
}

#[test]
fn system_calls_are_timed_by_name_and_by_glob_with_their_stacks() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let words = "--syscall *nanosleep,FSTAT --syscall sync --slowest 2 -- ./waits sleeps 9";
    let all = json_of(&Scratch::new(), &[], words);
    let names = Vec::from_iter(all["functions"].as_object().unwrap().keys());
    // Of a glob's calls, only those that were made have a row.
    assert_eq!(names.len(), 3, "{names:?}");
    assert_eq!(counts(&all["functions"]["sync"]), [0, 0, 0]);
    assert!(all["functions"]["fstat"].is_object());
    let sleeps = &all["functions"]["clock_nanosleep"];
    assert!(counts(sleeps) == [9, 0, 0] && sleeps["min_ns"].as_u64().unwrap() >= 1_000_000);
    let slowest = all["slowest"].as_array().unwrap();
    let sleep = slowest.iter().find(|call| call["function"] == "clock_nanosleep").unwrap();
    let stack = sleep["stack"].as_array().unwrap();
    assert!(stack.windows(2).any(|pair| pair == ["nap", "main"]), "{all:#}");
}

#[test]
fn a_fork_returns_once_and_an_exit_never() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let all = json_of(&Scratch::new(), &[], "--syscall * -- ./waits calls");
    let of = |name: &str| counts(&all["functions"][name]);
    let clones = ["clone", "clone3"].into_iter().filter(|name| all["functions"][name].is_object());
    let clones = clones.map(of).fold([0; 3], |sum, more| [0, 1, 2].map(|at| sum[at] + more[at]));
    assert_eq!(clones, [2, 0, 0], "{all:#}");
    assert_eq!(["exit", "exit_group", "write"].map(of), [[0, 1, 0], [0, 2, 0], [12, 0, 0]]);
}

#[test]
fn two_tracepoints_are_paired_in_each_thread() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let ends = "--from syscalls:sys_enter_clock_nanosleep --to sys_exit_clock_nanosleep";
    let all = json_of(&scratch, &[], &format!("{ends} --slowest 1 -- ./waits sleeps 9"));
    assert!(counts(&all) == [9, 0, 0] && all["min_ns"].as_u64().unwrap() >= 1_000_000, "{all:#}");
    assert!(all["slowest"][0]["stack"].as_array().unwrap().contains(&"nap".into()), "{all:#}");

    let ends = "--from uprobe:./waits:timed --to syscalls:sys_enter_write";
    let all = json_of(&scratch, &[], &format!("{ends} -- ./waits calls"));
    assert!(counts(&all) == [12, 0, 0] && all["min_ns"].as_u64().unwrap() >= 2_000_000, "{all:#}");

    let ends = "--from uprobe:./waits:nap --to uprobe:./waits:nap";
    assert_eq!(counts(&json_of(&scratch, &[], &format!("{ends} -- ./waits sleeps 9"))), [8, 1, 1]);
}

#[test]
fn fields_pair_hits_across_threads() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let ends = ["--from", "uprobe:./waits:submit job", "--to", "uprobe:./waits:finish number"];
    let all = json_of(&Scratch::new(), &ends, "--pair-by job=number --slowest 1 -- ./waits jobs");
    assert_eq!(counts(&all), [3, 1, 0], "{all:#}");
    let slowest = &all["slowest"][0];
    assert_eq!(slowest["paired_by"], "job=1");
    assert!(slowest["duration_ns"].as_u64().unwrap() >= 30_000_000, "{all:#}");
}

#[test]
fn wake_ups_are_paired_as_advised_and_32_bit_calls_are_left_out() {
    needs!(Need::Guest(Arch::Amd64), Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("waits.c"));
    let command = "latency --from sched_waking --to sched_switch --json -o out.json";
    let said = scratch.perf_cli(command).words("-- true").succeeds().stderr;
    let [flags] = advice(&said, "")[..] else { panic!("{said}") };
    let command = format!("./perf-cli {command} --slowest 9999 {flags} --");
    let program = "sh -c 'echo $$ >pid; exec ./waits sleeps 40'";
    // A 32-bit program's `exit` has the number of our `write`.
    scratch.copy_in(compile("cc", "bare_32.c", "-m32 -O1 -static -nostdlib"));
    let narrow = "./perf-cli latency --syscall write --json -o narrow.json -- ./bare_32";
    let outcome = scratch.guest(Arch::Amd64, &format!("{command} {program} && {narrow} 2>&1"));
    outcome.succeeds().assert_stdout_has("32-bit programs");
    assert_eq!(counts(&serde_json::from_slice(&scratch.read("narrow.json")).unwrap()), [0; 3]);

    let all: Value = serde_json::from_slice(&scratch.read("out.json")).unwrap();
    let key = format!("pid={}", String::from_utf8(scratch.read("pid")).unwrap().trim());
    let pairs = all["slowest"].as_array().unwrap().iter().filter(|pair| pair["paired_by"] == *key);
    // A timer can go off before its thread has left the CPU, and then there is no switch.
    assert!(pairs.count() >= 20, "{all:#}");
}

#[test]
fn wrong_names_get_the_right_ones_before_the_workload_starts() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    let span = "--from sched:sched_waking --to sched:sched_switch";
    for (words, message) in [
        ("--syscall opnat", "did you mean 'openat'"),
        ("--syscall zz*", "no system call 'zz*'"),
        ("--syscall read main", "cannot be used with"),
        ("--from sched:sched_waking", "--to"),
        ("--from sched:sched_wakng --to sched:sched_switch", "sched_waking"),
        ("--from sched:* --to sched:sched_switch", "not one tracepoint"),
        ("--from cpu-clock --to sched:sched_switch", "not one tracepoint"),
        (&format!("{span} --pair-by pid"), "no field 'pid' to pair by; it has prev_comm,"),
    ] {
        let command = scratch.perf_cli("latency").words(words).words("-- touch started");
        command.fails().assert_stderr_has(message);
    }
    assert!(!scratch.path("started").exists());
}
