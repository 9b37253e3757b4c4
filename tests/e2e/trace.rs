//! `trace`.

mod choices;
mod like_strace;
mod lines;
mod machines;
mod summary;

use harness::{Outcome, Scratch, workload};
use serde_json::Value;

/// A scratch folder with a copy of `system_calls.c`.
fn with_workload() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(workload("system_calls.c"));
    scratch
}

fn objects(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The objects that `trace --json` writes.
#[track_caller]
fn traced(scratch: &Scratch, words: &str) -> Vec<Value> {
    let Outcome { stdout, stderr, .. } = scratch.perf_cli("trace --json").words(words).succeeds();
    assert!(!stderr.contains("warning"), "{stderr}");
    objects(&stdout)
}

fn calls_of<'c>(calls: &'c [Value], name: &str) -> Vec<&'c Value> {
    calls.iter().filter(|call| call["syscall"] == name).collect()
}

/// A call's row in a summary, or in one of its threads.
#[track_caller]
fn row<'t>(table: &'t Value, name: &str) -> &'t Value {
    let rows = calls_of(table["syscalls"].as_array().unwrap(), name);
    rows.first().unwrap_or_else(|| panic!("{name} is not in {table:#}"))
}
