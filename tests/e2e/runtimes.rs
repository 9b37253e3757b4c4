//! The stacks of Python, Java, Go, Node.js and .NET, against what each program says of itself.

mod announced;
mod go;
mod java;
mod python;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use harness::{Outcome, Scratch, workspace_dir};
use serde_json::Value;

const RECORD: &str = "record -e cpu-clock -F 1500 --call-graph unwind";

fn source(name: &str) -> PathBuf {
    workspace_dir().join("tests/workloads/runtimes").join(name)
}

/// One sample, as JSON lines have it.
struct Sample(Value);

impl Sample {
    /// Innermost first.
    fn frames(&self) -> impl Iterator<Item = &Value> {
        self.0["stack"].as_array().unwrap().iter()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.frames().map(|frame| frame["symbol"].as_str().unwrap_or("?"))
    }

    /// Whether it is in a function of that name, in whichever class or package.
    fn is_in(&self, function: &str) -> bool {
        self.names().any(|name| name.trim_end_matches(".abi0").rsplit('.').next() == Some(function))
    }

    fn is_whole(&self) -> bool {
        self.0["cut"].is_null()
    }

    /// The chosen frames outside `mark`, in the form in which the programs print their own.
    fn callers_of_mark(&self, is_chosen: impl Fn(&Value) -> bool) -> String {
        let name = |frame: &Value| frame["symbol"].as_str().unwrap_or("?").replace(".abi0", "");
        let outer =
            self.frames().skip_while(|frame| name(frame).rsplit('.').next() != Some("mark"));
        let place = |frame: &Value| {
            format!("{} {}:{}", name(frame), frame["file"].as_str().unwrap_or("?"), frame["line"])
        };
        outer.skip(1).filter(|frame| is_chosen(frame)).map(place).collect::<Vec<_>>().join(";")
    }
}

fn samples(scratch: &Scratch, flags: &str) -> Vec<Sample> {
    let lines = scratch.perf_cli("export -f --format jsonl").words(flags).succeeds().stdout;
    lines.lines().map(|line| Sample(serde_json::from_str(line).unwrap())).collect()
}

/// `printed` has a stack on each line, and `found` must have just those.
#[track_caller]
fn assert_same_stacks(found: impl Iterator<Item = String>, printed: &str, subject: &str) {
    let mut excess = BTreeMap::<String, i32>::new();
    found.for_each(|stack| *excess.entry(stack).or_default() += 1);
    printed.lines().for_each(|stack| *excess.entry(stack.to_owned()).or_default() -= 1);
    excess.retain(|_, count| *count != 0);
    assert!(
        !printed.is_empty() && excess.is_empty(),
        "{subject}: {:#?}",
        Vec::from_iter(excess.iter().take(4))
    );
}

/// `printed` has the program's own nanoseconds for each of its parts.
#[track_caller]
fn assert_split(scratch: &Scratch, printed: &str, subject: &str) {
    let parts = printed.lines().filter_map(|line| line.split_once(' '));
    let truth = Vec::from_iter(parts.map(|(name, time)| (name, time.parse::<f64>().unwrap())));
    let samples = samples(scratch, "");
    let count = |name| samples.iter().filter(|sample| sample.is_in(name)).count() as f64;
    let time: f64 = truth.iter().map(|(_, time)| time).sum();
    let in_parts: f64 = truth.iter().map(|(name, _)| count(name)).sum();
    assert!(
        truth.len() == 3 && in_parts > 0.5 * samples.len() as f64,
        "{subject}: {in_parts} in {printed}"
    );
    for (name, own) in truth {
        let (ours, own) = (100.0 * count(name) / in_parts, 100.0 * own / time);
        assert!(
            (ours - own).abs() < 3.0,
            "{subject}: {name} has {ours:.1}%, and measured {own:.1}%"
        );
    }
    let whole = samples.iter().filter(|sample| sample.is_whole()).count();
    assert!(100 * whole >= 98 * samples.len(), "{subject}: {whole} of {} are whole", samples.len());
}

/// Checks the split of a program that perf-cli starts.
#[track_caller]
fn check_started(scratch: &Scratch, command: &[&OsStr]) -> Outcome {
    let outcome = scratch.perf_cli(RECORD).arg("--").args(command).succeeds();
    assert_split(scratch, &outcome.stdout, &format!("{command:?}"));
    outcome
}

/// Checks that of one which is there first.
#[track_caller]
fn check_attached(scratch: &Scratch, command: &[&OsStr]) {
    scratch.shell("rm -f go; mkfifo go").succeeds();
    let mut target = scratch.command(command[0]).args(&command[1..]).arg("go").spawn();
    target.wait_for_line("ready");
    let mut record = scratch.perf_cli(&format!("{RECORD} -p {}", target.pid())).spawn();
    record.wait_for_line("Recording");
    scratch.write("go", "");
    record.wait().assert_status(0);
    assert_split(scratch, &target.wait().stdout, &format!("attached to {command:?}"));
}
