//! `perf-cli agent`.

mod faults;
mod looking_back;
mod machine;
mod pushing;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use harness::{Outcome, Running, Runtime, Scratch, Signal, workload, workspace_dir};

/// So that a few seconds have many samples and many intervals.
const QUICKLY: &str = "-o profiles -F 499 --interval 200ms";

/// A copy of `service.c` with a name of its own, which waits for `SIGCONT`.
fn service(scratch: &Scratch, name: &str, words: &str) -> Running {
    fs::copy(workload("service.c"), scratch.path(name)).unwrap();
    // The shell waits out another test's fork, which may still have the copy open for writing.
    let start = format!("until ./{name} brief; do sleep 0.1; done; exec ./{name} {words}");
    let mut service = scratch.shell(&start).spawn();
    service.wait_for_line("ready");
    wait_until("it has stopped", || is_stopped(&service));
    service
}

fn busy_service(scratch: &Scratch) -> Running {
    let service = service(scratch, "api", "busy");
    service.signal(Signal::SIGCONT);
    service
}

fn is_stopped(process: &Running) -> bool {
    fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap().contains("(stopped)")
}

fn agent_command(scratch: &Scratch, targets: &[&Running], flags: &str) -> harness::Command {
    let pids = Vec::from_iter(targets.iter().map(|target| target.pid().to_string())).join(",");
    scratch.perf_cli("agent").words(QUICKLY).words(flags).args(["-p", &pids])
}

/// Starts one, and waits until it samples.
fn start(command: harness::Command) -> Running {
    let mut agent = command.spawn();
    agent.wait_for_line("sampling at");
    agent
}

fn agent(scratch: &Scratch, targets: &[&Running], flags: &str) -> Running {
    start(agent_command(scratch, targets, flags))
}

#[track_caller]
fn stop(agent: Running) -> Outcome {
    agent.signal(Signal::SIGTERM);
    let outcome = agent.wait();
    outcome.assert_status(0);
    outcome
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// The names of the files of a table, or of the outbox.
fn files_of(scratch: &Scratch, folder: &str) -> Vec<String> {
    let find = scratch.command("find").arg(format!("profiles/{folder}"));
    find.words("-type f -printf %f\\n").run().stdout.lines().map(str::to_owned).collect()
}

#[track_caller]
fn wait_for_intervals(scratch: &Scratch, count: usize) {
    let mut seen = std::collections::BTreeSet::from_iter(files_of(scratch, "samples"));
    let wanted = seen.len() + count;
    wait_until("intervals are stored", || {
        seen.extend(files_of(scratch, "samples"));
        seen.len() >= wanted
    });
}

/// By stack, the nanoseconds of the chosen samples.
#[track_caller]
fn stacks(scratch: &Scratch, flags: &str) -> BTreeMap<String, u64> {
    let text =
        scratch.perf_cli("export --format folded -i profiles").words(flags).succeeds().stdout;
    let stack =
        |line: &str| line.rsplit_once(' ').map(|(it, sum)| (it.into(), sum.parse().unwrap()));
    text.lines().filter_map(stack).collect()
}

#[track_caller]
fn total(scratch: &Scratch, flags: &str) -> u64 {
    stacks(scratch, flags).values().sum()
}

/// The number before `words` in an agent's last line.
#[track_caller]
fn logged(outcome: &Outcome, words: &str) -> u64 {
    let summary = outcome.stderr.lines().rfind(|line| line.starts_with("stopped; ")).unwrap();
    summary.split_once(words).unwrap().0.split_whitespace().next_back().unwrap().parse().unwrap()
}

#[track_caller]
fn stored_samples(scratch: &Scratch) -> u64 {
    let lines = scratch.perf_cli("export --format jsonl -i profiles").succeeds().stdout;
    lines.lines().count() as u64
}

fn python(scratch: &Scratch, runtime: Runtime, script: &str) -> harness::Command {
    scratch.command(runtime.program()).arg(workspace_dir().join("tests/workloads").join(script))
}
