//! Hardware that no test machine has, on the simulated machines of `tests/machines`.

mod choices;
mod download;
mod hybrid;
mod like_perf;
mod metrics;
mod modules;
mod servers;
mod top_down;
mod vendor_events;

use std::collections::BTreeMap;
use std::path::PathBuf;

use harness::{Command, Machine, Outcome, shared_dir, workspace_dir};
use serde_json::Value;

fn made_up_tables(format: &str) -> PathBuf {
    workspace_dir().join("tests/machines/tables").join(format)
}

/// Our command, with all the made-up tables.
fn with_tables(machine: &Machine, words: &str) -> Command {
    machine.perf_cli(words).env("PERF_EVENT_TABLES", made_up_tables(""))
}

/// Our command, with the tables that Intel and Arm publish.
fn with_real_tables(machine: &Machine, words: &str) -> Command {
    machine.perf_cli(words).env("PERF_EVENT_TABLES", shared_dir().join("vendor-tables"))
}

/// The lines of `stat -x,`, without the times and metrics at their ends.
fn counts(outcome: &Outcome) -> Vec<String> {
    let lines = outcome.stderr.lines().filter(|line| line.matches(',').count() >= 6);
    lines.map(|line| line.rsplitn(5, ',').last().unwrap().to_owned()).collect()
}

/// The figures of `stat -j`, by name, as they are written with one decimal.
fn figures(outcome: &Outcome) -> BTreeMap<String, String> {
    let objects = outcome.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let figure = |object: Value| {
        let name = object["metric-unit"].as_str()?.rsplit(' ').next()?.to_owned();
        Some((name, format!("{:.1}", object["metric-value"].as_str()?.parse::<f64>().unwrap())))
    };
    objects.filter_map(figure).collect()
}

#[track_caller]
fn assert_figures(outcome: &Outcome, expected: &[(&str, f64)]) {
    let expected = expected.iter().map(|(name, value)| ((*name).to_owned(), format!("{value:.1}")));
    assert_eq!(figures(outcome), expected.collect(), "{outcome}");
}
