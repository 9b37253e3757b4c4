//! What an agent costs at its defaults, while C, Python and Java keep every core busy.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use harness::{Need, Runtime, Scratch, Signal, allowed_cpus, workspace_dir};

use super::Bench;
use super::python::PYTHON;
use crate::agent::{self, WatchedAgent};

pub(super) const NEEDS: &[Need] =
    &[Need::Root, Need::CCompiler, Need::Runtime(PYTHON), Need::Runtime(JAVA)];
const JAVA: Runtime = Runtime::Jdk(21);
/// Twenty intervals, and their merging.
const SECONDS: f64 = 205.0;
const FEWEST_SECONDS: f64 = 6.0;

pub(super) fn costs(bench: &Bench<'_>) -> Result<String> {
    let (scratch, cores) = (Scratch::new(), allowed_cpus().len());
    let sources = workspace_dir().join("tests/workloads/runtimes");
    let mut workloads = Vec::new();
    for _ in 0..cores.div_ceil(3) {
        let c = agent::service(&scratch, "busy");
        c.signal(Signal::SIGCONT);
        let python =
            scratch.command(PYTHON.program()).arg(sources.join("bursts.py")).arg("10000000");
        let mut java = scratch.command(JAVA.program()).arg(sources.join("Busy.java")).spawn();
        java.wait_for_line("ready");
        workloads.extend([c, python.spawn(), java]);
    }

    let (program, start) = (bench.ours[0].program(), Instant::now());
    let agent = WatchedAgent::start(program, &scratch, &Vec::from_iter(&workloads), "");
    thread::sleep(Duration::from_secs_f64((SECONDS * bench.flags.scale).max(FEWEST_SECONDS)));
    let core_seconds = start.elapsed().as_secs_f64() * cores as f64;
    let (share, memory) =
        (100.0 * agent.cpu_time()?.as_secs_f64() / core_seconds, agent.megabytes("VmHWM")?);
    let stored = scratch.command("du").words("-sb profiles").succeeds().stdout;
    agent.stop()?;

    let stacks =
        scratch.command(program).words("export --format folded -i profiles").succeeds().stdout;
    for function in ["parse_request", "burst", "countWords"] {
        ensure!(stacks.contains(function), "the agent has not seen {function}");
    }
    let bytes: f64 = stored.split_whitespace().next().unwrap_or_default().parse()?;
    let kilobytes = bytes / 1e3 / (core_seconds / 3600.0);
    Ok(format!(
        "| `agent`, with {cores} cores busy with C, Python and Java | {share:.2}% of the machine's CPU, {memory:.0} MB |\n\
         | stored by `agent` for a core-hour of that | {kilobytes:.0} KB |\n"
    ))
}
