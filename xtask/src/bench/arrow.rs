//! How fast the Python package gets samples to pyarrow, and in how much memory it streams them.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Need, Profile, Runtime, build_wheel, install_wheel, workspace_dir};

use super::Bench;
use super::recording::Recording;
use super::rows::{CHAINS, FLAT};

pub(super) const NEEDS: &[Need] =
    &[Need::PerfEvents, Need::CxxCompiler, Need::Runtime(Runtime::Notebook)];

pub(super) fn to_pyarrow(bench: &Bench<'_>) -> Result<String> {
    // Whoever names an unoptimised perf-cli, as CI does, is not waiting for an optimised wheel.
    let is_unoptimised = env::var("PERF_CLI").is_ok_and(|path| path.ends_with("debug/perf-cli"));
    let wheel = build_wheel(if is_unoptimised { Profile::Dev } else { Profile::Release });
    let environment = tempfile::tempdir()?;
    let python = install_wheel(&wheel, &Runtime::Notebook.program(), environment.path());
    [&FLAT, &CHAINS].into_iter().map(|recording| line(bench, &python, recording)).collect()
}

fn line(bench: &Bench<'_>, python: &Path, recording: &Recording) -> Result<String> {
    const MODES: [&str; 3] = ["table", "no-inline", "stream"];
    let script = workspace_dir().join("tests/workloads/to_pyarrow.py");
    let file = bench.recorder.provide(recording, bench.flags.scale, &bench.folder)?;
    let samples = bench.recorder.count_samples(&file)?;
    let figures = bench.medians(MODES.len(), |turn| {
        let (_, text) =
            bench.in_new_home(Command::new(python).arg(&script).arg(MODES[turn]).arg(&file))?;
        let (rows, figure) = text.trim().split_once(' ').context("it printed no figure")?;
        ensure!(rows.parse() == Ok(samples), "pyarrow got {rows} of {samples} samples");
        Ok(figure.parse()?)
    })?;
    let [with_lines, without] = [0, 1].map(|turn| samples as f64 / figures[turn] / 1e6);
    Ok(format!(
        "| {samples} samples of `{}` to a pyarrow table | {with_lines:.1} million a second, or \
         {without:.1} with `no_inline`; streaming them adds {:.0} MB |\n",
        recording.name, figures[2]
    ))
}
