//! The row of `export --format parquet`, beside our own `script`.

use std::path::Path;

use anyhow::Result;

use super::Bench;
use super::rows::{CHAINS, Output, row};

pub(super) fn export(bench: &Bench<'_>) -> Result<String> {
    let recording = bench.recorder.provide(&CHAINS, bench.flags.scale, &bench.folder)?;
    // The jobs are timed, and the tests check their output.
    let job = |command| row("parquet", &CHAINS, command, Output::Report);
    let jobs = [job("export --format parquet -o profiles"), job("script")];
    let run = |turn: usize| bench.ours[0].run(&jobs[turn], &recording, &bench.folder);
    let seconds = bench.medians(2, |turn| Ok(run(turn)?.cost.wall.as_secs_f64()))?;
    let export = run(0)?;
    let share =
        bytes_in(&export.home().join("profiles"))? as f64 / recording.metadata()?.len() as f64;
    Ok(format!(
        "| the chains as Parquet | {:.1}% of their size, in {:.3} s and {} MB; `script` takes {:.3} s |\n",
        100.0 * share,
        seconds[0],
        export.cost.peak_bytes >> 20,
        seconds[1]
    ))
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    path.read_dir()?.map(|entry| bytes_in(&entry?.path())).sum()
}
