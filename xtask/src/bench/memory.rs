//! The rows of peak memory, on inputs ten times the usual size.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use harness::{Need, cargo, target_dir, workspace_dir};

use super::Bench;
use super::contender::isolate;
use super::made_up::JitProcess;
use super::recording::{Recording, Source, Workload};
use super::rows::DWARF;
use crate::{capture, execute};

/// About 1.2 GB.
const LONG_DWARF: Recording = Recording { samples: 140_000, ..DWARF };

const RUSTC: Recording = Recording {
    name: "rustc",
    subject: "DWARF stacks of rustc",
    samples: 40_000,
    needs: &[Need::PerfEvents],
    source: Source::Workload(|samples| {
        // rustup's stand-in would not find the compiler from an empty home.
        let sysroot = capture(Command::new("rustc").arg("--print=sysroot")).expect("rustc runs");
        let rustc = Path::new(sysroot.trim()).join("bin/rustc");
        let source = workspace_dir().join("tests/workloads/pipeline.rs");
        let compile = r#"exec "$0" --edition=2024 -O -g --emit=obj "$1" -o "$HOME/out.o""#;
        let command = ["sh".into(), "-c".into(), compile.into(), rustc.into(), source.into()];
        Workload::sampled_every(250_000, samples, "--call-graph dwarf", command)
    }),
};

/// Several views, so that the samples fall in many of the program's units.
const DEBUG_BUILD: Recording = Recording {
    name: "debug-build",
    subject: "DWARF stacks of our own debug build",
    samples: 20_000,
    needs: &[Need::PerfEvents],
    source: Source::Workload(|samples| {
        let views = r#"cd; for view in script report "flamegraph -o f.html" "export --format parquet -o set"
            do "$0" $view -f -i "$1" >/dev/null 2>&1 || exit; done; rm -r set"#;
        let archive = workspace_dir().join("tests/fixtures/0.1.0/archive.tar.zst");
        let command =
            ["sh".into(), "-c".into(), views.into(), debug_build().into(), archive.into()];
        Workload::sampled_every(250_000, samples, "--call-graph dwarf", command)
    }),
};

pub(super) fn long_recording(bench: &Bench<'_>) -> Result<String> {
    let recording = bench.recorder.provide(&LONG_DWARF, bench.flags.scale, &bench.folder)?;
    let size = size_of(&recording)?;
    let piped = cost(bench, r#"cat "$1" | "$0" report --stdio"#, &[&recording], "pipeline::")?;
    let drawn = cost(bench, r#""$0" flamegraph -o - -i "$1""#, &[&recording], "pipeline::")?;
    Ok(format!(
        "| `report` from a pipe, {size} of DWARF samples | {piped} |\n\
         | `flamegraph` of the same | {drawn} |\n"
    ))
}

pub(super) fn firefox(bench: &Bench<'_>) -> Result<String> {
    let (samples, file) = (bench.scaled(15_000_000), bench.temporary_file()?);
    let process = JitProcess::new(1000)?;
    process.record(&file, samples, 0, 0)?;
    let cost = cost(bench, r#""$0" export --format firefox -i "$1""#, &[&file], "Handler")?;
    Ok(format!("| `export --format firefox`, {samples} samples | {cost} |\n"))
}

/// No stack is in both recordings, and no two share more than a few callers.
pub(super) fn difference(bench: &Bench<'_>) -> Result<String> {
    const DEPTH: usize = 60;
    let (process, mut lines) = (JitProcess::new(1000)?, String::new());
    for stacks in [200_000, 400_000].map(|count| bench.scaled(count)) {
        let (before, after) = (bench.temporary_file()?, bench.temporary_file()?);
        process.record(&before, stacks.div_ceil(2), DEPTH, 0)?;
        process.record(&after, stacks.div_ceil(2), DEPTH, 1)?;
        let diff = r#""$0" diff --children --flamegraph change.svg "$1" "$2""#;
        let cost = cost(bench, diff, &[&before, &after], "Handler")?;
        let input = format!("{stacks} distinct stacks in all, {DEPTH} deep");
        writeln!(lines, "| `diff --children --flamegraph`, {input} | {cost} |")?;
    }
    Ok(lines)
}

pub(super) fn perf_map(bench: &Bench<'_>) -> Result<String> {
    let (process, file) = (JitProcess::new(bench.scaled(5_000_000))?, bench.temporary_file()?);
    process.record(&file, bench.scaled(100_000), 0, 0)?;
    let cost = cost(bench, r#""$0" report --stdio -i "$1""#, &[&file], "Handler")?;
    Ok(format!("| `report` with a perf map of {} | {cost} |\n", size_of(&process.map)?))
}

pub(super) fn debug_information(bench: &Bench<'_>) -> Result<String> {
    execute(cargo().args(["build", "--quiet", "--package=perf-cli"]))?;
    let recording = bench.recorder.provide(&DEBUG_BUILD, bench.flags.scale, &bench.folder)?;
    let cost = cost(bench, r#""$0" script -i "$1""#, &[&recording], "(inlined)")?;
    Ok(format!("| `script` of a debug build of {} | {cost} |\n", size_of(&debug_build())?))
}

pub(super) fn rustc(bench: &Bench<'_>) -> Result<String> {
    let recording = bench.recorder.provide(&RUSTC, bench.flags.scale, &bench.folder)?;
    let cost = cost(bench, r#""$0" flamegraph -o - -i "$1""#, &[&recording], "rustc_")?;
    Ok(format!("| `flamegraph`, {} of {} | {cost} |\n", size_of(&recording)?, RUSTC.subject))
}

fn debug_build() -> PathBuf {
    target_dir().join("debug/perf-cli")
}

/// The time and peak memory of one run of a line of shell, in which `$0` is perf-cli. Its output
/// must hold `expected`.
fn cost(bench: &Bench<'_>, line: &str, inputs: &[&Path], expected: &str) -> Result<String> {
    let home = tempfile::tempdir_in(&bench.folder)?;
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{line} >output 2>errors")).arg(bench.ours[0].program());
    isolate(shell.args(inputs), home.path()).current_dir(&home);
    let start = Instant::now();
    let (status, peak_bytes) = harness::wait_with_peak_memory(shell.spawn()?)?;
    let seconds = start.elapsed().as_secs_f64();
    let errors = std::fs::read_to_string(home.path().join("errors"))?;
    ensure!(status.success(), "`{line}` failed ({status}):\n{errors}");
    execute(Command::new("grep").current_dir(&home).args(["-qF", expected, "output"]))?;
    Ok(format!("{} MB, in {seconds:.2} s", peak_bytes / 1_000_000))
}

fn size_of(path: &Path) -> Result<String> {
    Ok(format!("{} MB", path.metadata()?.len() / 1_000_000))
}
