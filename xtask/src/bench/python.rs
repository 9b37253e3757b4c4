//! What profiling costs a Python program, beside py-spy.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Runtime, workspace_dir};

use super::Bench;
use super::contender::isolate;

pub(super) const PYTHON: Runtime = Runtime::Python(13);
const BURSTS: f64 = 60.0;
const OURS: &str = "export --format folded -F 99 -o stacks --";
const PEER: &str = "record --format raw --rate 99 -o stacks";

pub(super) fn slowdown(bench: &Bench<'_>) -> Result<String> {
    let (ours, peer) = (bench.ours[0].program(), Runtime::PySpy.program());
    let profilers = [
        ("perf-cli", ours, OURS.to_owned()),
        ("py-spy", &peer, format!("{PEER} --")),
        ("py-spy --native", &peer, format!("{PEER} --native --")),
        ("py-spy --nonblocking", &peer, format!("{PEER} --nonblocking --")),
    ];
    let (python, stacks) = (PYTHON.program(), bench.folder.join("stacks"));
    let times = bench.medians(profilers.len() + 1, |turn| {
        let profiler = profilers.get(turn);
        let mut command = Command::new(profiler.map_or(&*python, |(_, program, _)| program));
        if let Some((_, _, words)) = profiler {
            let word = |word| if word == "stacks" { stacks.as_os_str() } else { str::as_ref(word) };
            command.args(words.split(' ').map(word)).arg(&python);
        }
        command.arg(workspace_dir().join("tests/workloads/runtimes/bursts.py"));
        let bursts = (BURSTS * bench.flags.scale).max(10.0).round();
        let home = tempfile::tempdir_in(&bench.folder)?;
        let output = isolate(command.arg(bursts.to_string()), home.path()).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        // py-spy can lose a race to reap the program after it has written a whole profile, so
        // a run is judged by its profile and not by its status.
        if profiler.is_some() {
            ensure!(
                std::fs::read_to_string(&stacks).is_ok_and(|stacks| stacks.contains("burst")),
                "{command:?} saw no Python: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            std::fs::remove_file(&stacks)?;
        }
        text.lines()
            .find_map(|line| line.parse().ok())
            .with_context(|| format!("{command:?} printed {text}"))
    })?;
    let alone = times[profilers.len()];
    let entry = |((name, ..), time): (&(&str, _, _), &f64)| {
        format!("{name} {:+.1}%", 100.0 * (time / alone - 1.0))
    };
    let list = profilers.iter().zip(&times).map(entry).collect::<Vec<_>>().join(", ");
    Ok(format!("| slowdown of Python at 99 Hz | {list} |\n"))
}
