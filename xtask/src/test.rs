//! `cargo xtask test`: every check, then a summary of what failed and what did not run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use harness::{
    LEFT_OUT_LOG_VARIABLE, NODE_MODULES, Need, Runtime, SKIP_LOG_VARIABLE, cargo, may_run, script,
    workspace_dir,
};
use tempfile::NamedTempFile;

use crate::execute;

const WITHOUT_BPF: &str = "--package perf-cli --package bpf-loader --no-default-features";
const WITHOUT_FEATURES: &str = "--package perf-session --package perf-stat --no-default-features";

const GO_CHECKS: &str = "gofmt -d . | { ! grep .; }; for file in *.go; do go vet $file; done";

const PYTHON: &str = "crates/perf-script/python examples/fleet tests/workloads";

/// The engines that read data sets are installed for another Python than the checker's.
const MYPY: &str = "/usr/bin/mypy --strict --ignore-missing-imports --cache-dir /dev/null";

const EXTENSION: &str = "--package perf-python --features extension";

const PACKAGE_RUFF: &str = "$0 -m ruff check --no-cache; $0 -m ruff format --no-cache --check";
const PACKAGE_MYPY: &str = "$0 -m mypy --strict --python-version 3.10 --cache-dir /dev/null python";

const JAVASCRIPT: &str = "crates/perf-export/src/flamegraph/viewer/*.js tests/src/browser/*.js tests/workloads/runtimes/*.js";
const ESLINT_FLAGS: &str =
    "--no-eslintrc --config xtask/eslint.json --max-warnings 0 --format unix";
const TSC_FLAGS: &str =
    "--allowJs --checkJs --noEmit --strict --target es2020 --moduleDetection force";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Also run the slow tests, such as those that need a guest or a large peer
    #[arg(long)]
    full: bool,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let left_out_log = NamedTempFile::new()?;
    let skip_log = NamedTempFile::new()?;
    let mut checks = vec![
        ("rustfmt", cargo_with("fmt --all --check")),
        ("clippy", cargo_with("clippy --workspace --all-targets -- --deny warnings")),
        ("rustdoc", cargo_with("doc --workspace --no-deps")),
        (
            "clippy without eBPF",
            cargo_with(&format!("clippy {WITHOUT_BPF} --all-targets -- --deny warnings")),
        ),
        ("tests without eBPF", cargo_test(&format!("{WITHOUT_BPF} --tests"))),
        (
            "clippy without features",
            cargo_with(&format!("clippy {WITHOUT_FEATURES} --all-targets -- --deny warnings")),
        ),
        (
            "tests without features",
            cargo_test("--package perf-session --no-default-features --tests"),
        ),
    ];

    let mut summary = Vec::new();
    let linters = [
        ("snapshots", Need::SnapshotRust, cargo_with("xtask snapshots")),
        ("shellcheck", Need::Shellcheck, shellcheck()?),
        ("eslint", Need::JavaScriptCheckers, on_javascript("eslint", ESLINT_FLAGS)),
        ("tsc", Need::JavaScriptCheckers, on_javascript("tsc", TSC_FLAGS)),
        ("flake8", Need::PythonCheckers, on_python("/usr/bin/flake8 --max-line-length 100")),
        ("mypy", Need::PythonCheckers, on_python(MYPY)),
        ("ruff", Runtime::Notebook.into(), on_package(PACKAGE_RUFF)),
        ("mypy of the package", Runtime::Notebook.into(), on_package(PACKAGE_MYPY)),
        (
            "clippy of the package",
            Runtime::Notebook.into(),
            cargo_with(&format!("clippy {EXTENSION} -- --deny warnings")),
        ),
        ("gofmt and go vet", Need::Go, on_workloads(GO_CHECKS)),
        ("Python's layouts", Runtime::Python(9).into(), cargo_with("xtask python-layouts")),
    ];
    for (name, need, command) in linters {
        if may_run(name, &[need]) {
            checks.push((name, command));
        } else {
            summary.push(format!("skipped  {name}, which needs {}", need.remedy()));
        }
    }
    // Last, so that the end of a log has a failed test's output.
    checks.push(("tests and doc tests", cargo_test("--workspace --no-fail-fast")));

    let mut results = Vec::new();
    for (name, mut command) in checks {
        eprintln!("== {name}");
        command.env("RUSTDOCFLAGS", "--deny warnings").env(SKIP_LOG_VARIABLE, skip_log.path());
        if flags.full {
            command.env_remove(LEFT_OUT_LOG_VARIABLE);
        } else {
            command.env(LEFT_OUT_LOG_VARIABLE, left_out_log.path());
        }
        let start = Instant::now();
        let result = execute(&mut command);
        results.push((format!("{name} ({} s)", start.elapsed().as_secs()), result));
    }

    let failures = results.iter().filter(|(_, result)| result.is_err()).count();
    let outcomes = results.iter().map(|(name, result)| match result {
        Ok(()) => format!("ok       {name}"),
        Err(error) => format!("FAILED   {name}: {error:#}"),
    });
    summary.splice(..0, outcomes);
    summary.extend(describe_left_out(&fs::read_to_string(left_out_log.path())?));
    summary.extend(describe_skips(&fs::read_to_string(skip_log.path())?));
    println!("\n{}", summary.join("\n"));
    ensure!(failures == 0, "{failures} of the checks failed");
    Ok(())
}

fn cargo_with(words: &str) -> Command {
    let mut cargo = cargo();
    cargo.args(words.split(' '));
    cargo
}

/// In CI, where nobody watches, a test program that hangs is ended along with all that it started.
fn cargo_test(words: &str) -> Command {
    let mut cargo = cargo_with(&format!("test {words}"));
    if std::env::var_os("CI").is_some() {
        let runner = "target.'cfg(unix)'.runner = ['timeout', '--verbose', '-k', '10', '50m']";
        cargo.args(["--config", runner]);
    }
    cargo
}

fn shellcheck() -> Result<Command> {
    let mut shellcheck = Command::new("shellcheck");
    shellcheck.arg(workspace_dir().join(".ci/run"));
    for entry in fs::read_dir(script(""))? {
        shellcheck.arg(entry?.path());
    }
    Ok(shellcheck)
}

fn on_workloads(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(workspace_dir().join("tests/workloads/runtimes")).args(["-ec", script]);
    command
}

fn on_python(checker: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(workspace_dir()).args(["-ec", &format!("{checker} {PYTHON}")]);
    command
}

/// `$0` is the Python that has the checkers.
fn on_package(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(workspace_dir().join("crates/perf-python"));
    command.args(["-ec", script]).arg(Runtime::Notebook.program());
    command
}

fn on_javascript(program: &str, flags: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(workspace_dir()).arg("-c").arg(format!("{program} {flags} {JAVASCRIPT}"));
    command.env("NODE_PATH", NODE_MODULES);
    command
}

/// Cargo counts these tests as passed, so they are named.
fn describe_left_out(log: &str) -> Vec<String> {
    let tests: BTreeSet<&str> = log.lines().collect();
    if tests.is_empty() {
        return Vec::new();
    }
    let count = tests.len();
    let mut lines = vec![format!("left out {count} slow tests: run `cargo xtask test --full`")];
    lines.extend(tests.iter().map(|test| format!("           {test}")));
    lines
}

/// For each thing that was missing, its remedy and the tests that need it.
fn describe_skips(log: &str) -> Vec<String> {
    let mut tests_by_remedy = BTreeMap::<&str, Vec<&str>>::new();
    for (test, remedy) in log.lines().filter_map(|line| line.split_once('\t')) {
        tests_by_remedy.entry(remedy).or_default().push(test);
    }
    let mut lines = Vec::new();
    for (remedy, mut tests) in tests_by_remedy {
        tests.sort_unstable();
        lines.push(format!("skipped  for want of {remedy}"));
        lines.extend(tests.iter().map(|test| format!("           {test}")));
    }
    lines
}
