//! The rows that set `bpf-loader` beside Debian's libbpf.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{cargo, libbpf_flags, target_dir, with_libbpf, workspace_dir};

use super::Bench;
use crate::execute;

/// Each program reads this many times.
const ROUNDS: f64 = 16.0;

pub(super) fn load(bench: &Bench<'_>) -> Result<String> {
    let object = compile(bench, "relocations")?;
    let [ours, theirs] = race(bench, "load", &object, &[])?.map(|nanoseconds| nanoseconds / 1e6);
    Ok(format!(
        "| opening and loading a CO-RE object | bpf-loader {ours:.1} ms, libbpf {theirs:.1} ms; **{:.2}×** |\n",
        theirs / ours
    ))
}

pub(super) fn ring(bench: &Bench<'_>) -> Result<String> {
    let (object, count) = (compile(bench, "rings")?, (1e6 * bench.flags.scale.min(1.0)).ceil());
    let times = race(bench, "read", &object, &[&count.to_string()])?;
    let [ours, theirs] = times.map(|nanoseconds| nanoseconds / count / ROUNDS);
    Ok(format!(
        "| reading a ring buffer's message | bpf-loader {ours:.1} ns, libbpf {theirs:.1} ns; **{:.2}×** |\n",
        theirs / ours
    ))
}

fn compile(bench: &Bench<'_>, name: &str) -> Result<PathBuf> {
    let source = workspace_dir().join(format!("crates/bpf-loader/tests/c/{name}.c"));
    let object = bench.folder.join(format!("{name}.o"));
    let mut clang = Command::new("clang");
    execute(
        clang
            .args(libbpf_flags().split(' '))
            .args(["-O2", "-g", "-w", "-o"])
            .arg(&object)
            .arg(source),
    )?;
    Ok(object)
}

/// The nanoseconds that we and libbpf take. Whatever else the two print must agree.
fn race(bench: &Bench<'_>, job: &str, object: &Path, rest: &[&str]) -> Result<[f64; 2]> {
    execute(
        cargo()
            .args("build --quiet --release --package bpf-loader --example libbpf_race".split(' ')),
    )?;
    let programs = [target_dir().join("release/examples/libbpf_race"), with_libbpf()];
    let run = |turn: usize| -> Result<(f64, String)> {
        let (_, text) =
            bench.in_new_home(Command::new(&programs[turn]).arg(job).arg(object).args(rest))?;
        let (time, result) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        Ok((time.parse().with_context(|| format!("it printed {text}"))?, result.to_owned()))
    };
    let (ours, theirs) = (run(0)?.1, run(1)?.1);
    ensure!(ours == theirs, "we found {ours}, and libbpf {theirs}");
    let times = bench.medians(2, |turn| Ok(run(turn)?.0))?;
    Ok([times[0], times[1]])
}
