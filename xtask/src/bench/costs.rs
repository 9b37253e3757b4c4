//! The rows that are not about reading: what recording costs, what it loses, and parsing alone.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use harness::{HOT_TRACEPOINT, Need, Runtime, cargo, target_dir, with_tracefs, workload};

use super::contender::{Contender, isolate};
use super::recording::count_samples;
use super::rows::CHAINS;
use super::{Bench, agent, arrow, jit, libbpf, memory, parquet, python, trace, trip};
use crate::{capture, execute};

pub(super) struct CostRow {
    /// For `--only`.
    pub(super) name: &'static str,
    pub(super) needs: &'static [Need],
    /// Gives lines of a table with the columns "job" and "result".
    pub(super) measure: fn(&Bench<'_>) -> Result<String>,
}

pub(super) const COST_ROWS: &[CostRow] = &[
    CostRow { name: "start", needs: &[Need::PerfEvents], measure: start },
    CostRow { name: "loss", needs: &[Need::Tracepoints, Need::CCompiler], measure: loss },
    CostRow { name: "slowdown", needs: &[Need::PerfEvents, Need::CCompiler], measure: slowdown },
    CostRow { name: "python", needs: BESIDE_PY_SPY, measure: python::slowdown },
    CostRow { name: "switch", needs: &[Need::Tracepoints, Need::CCompiler], measure: switch },
    CostRow { name: "call", needs: &[Need::Tracepoints, Need::CCompiler], measure: call },
    CostRow { name: "trace", needs: BESIDE_STRACE, measure: trace::summary },
    CostRow { name: "inject-jit", needs: jit::NEEDS, measure: jit::inject },
    CostRow { name: "agent", needs: agent::NEEDS, measure: agent::costs },
    CostRow { name: "parquet", needs: &[Need::PerfEvents], measure: parquet::export },
    CostRow { name: "arrow", needs: arrow::NEEDS, measure: arrow::to_pyarrow },
    CostRow { name: "parse", needs: &[Need::PerfEvents], measure: parse },
    CostRow { name: "bpf-load", needs: BESIDE_LIBBPF, measure: libbpf::load },
    CostRow { name: "bpf-ring", needs: BESIDE_LIBBPF, measure: libbpf::ring },
    CostRow { name: "trip", needs: trip::NEEDS, measure: trip::to_picture },
    CostRow { name: "rustc", needs: &[Need::PerfEvents], measure: memory::rustc },
    CostRow { name: "memory-long", needs: &[Need::PerfEvents], measure: memory::long_recording },
    CostRow { name: "memory-firefox", needs: &[], measure: memory::firefox },
    CostRow { name: "memory-diff", needs: &[], measure: memory::difference },
    CostRow { name: "memory-map", needs: &[], measure: memory::perf_map },
    CostRow {
        name: "memory-debug",
        needs: &[Need::PerfEvents],
        measure: memory::debug_information,
    },
];

const BESIDE_LIBBPF: &[Need] =
    &[Need::Root, Need::Clang, Need::CCompiler, Need::Libbpf, Need::Linux(6, 1)];

const BESIDE_STRACE: &[Need] = &[Need::Root, Need::Tracepoints, Need::CCompiler, Need::Strace];

const BESIDE_PY_SPY: &[Need] =
    &[Need::Root, Need::Runtime(python::PYTHON), Need::Runtime(Runtime::PySpy)];

fn start(bench: &Bench<'_>) -> Result<String> {
    let recorders = bench.recorders();
    let times = bench.medians(recorders.len(), |turn| {
        let flags = if turn == 0 { "record -- true" } else { "record --no-bpf-event -- true" };
        bench
            .in_new_home(Command::new(recorders[turn].program()).args(flags.split(' ')))
            .map(|(seconds, _)| seconds)
    })?;
    let ratio = times[1..].iter().copied().fold(f64::MAX, f64::min) / times[0];
    let list = list(&recorders, &times, |seconds| format!("{:.1} ms", seconds * 1e3));
    Ok(format!("| `record -- true` | {list}; **{ratio:.1}×** |\n"))
}

fn loss(bench: &Bench<'_>) -> Result<String> {
    let (recorders, calls) = (bench.recorders(), (1e6 * bench.flags.scale).ceil());
    let (file, mut worst) = (bench.folder.join("flood.data"), vec![0.0; recorders.len()]);
    for _ in 0..bench.flags.runs.get() {
        for (recorder, worst) in recorders.iter().zip(&mut worst) {
            let mut command = with_tracefs(recorder.program());
            command.args(["record", "--no-bpf-event", "-e", HOT_TRACEPOINT, "-o"]).arg(&file);
            bench.in_new_home(
                command.arg(workload("costs.c")).args(["flood", &calls.to_string()]),
            )?;
            // perf 6.1 cannot read what 7.3 writes.
            let lost = 2.0 * calls - count_samples(recorder.program(), &file)? as f64;
            *worst = lost.max(*worst);
            std::fs::remove_file(&file)?;
        }
    }
    let list = list(&recorders, &worst, |lost| lost.to_string());
    Ok(format!("| most lost of {} tracepoint hits in two processes | {list} |\n", 2.0 * calls))
}

fn slowdown(bench: &Bench<'_>) -> Result<String> {
    let recorders = bench.recorders();
    let times = bench.medians(recorders.len() + 1, |turn| {
        bench.nanoseconds(
            recorders.get(turn).map(|recorder| (*recorder, "record --no-bpf-event -g -F 4000")),
            "work",
        )
    })?;
    let alone = times[recorders.len()];
    let list = list(&recorders, &times, |time| format!("{:+.1}%", 100.0 * (time / alone - 1.0)));
    Ok(format!("| slowdown under `record -g` at 4 kHz | {list} |\n"))
}

fn switch(bench: &Bench<'_>) -> Result<String> {
    added_costs(
        bench,
        "context switch",
        "switches",
        &["record --off-cpu -g", "record --off-cpu --call-graph unwind"],
    )
}

fn call(bench: &Bench<'_>) -> Result<String> {
    added_costs(bench, "call", "calls", &["latency", "latency --slowest 5"])
}

fn added_costs(bench: &Bench<'_>, subject: &str, mode: &str, commands: &[&str]) -> Result<String> {
    let times = bench.medians(commands.len() + 1, |turn| {
        bench.nanoseconds(commands.get(turn).map(|&words| (&bench.ours[0], words)), mode)
    })?;
    let mut lines = String::new();
    for (words, time) in commands.iter().zip(&times) {
        let added = (time - times[commands.len()]) / 1e3;
        writeln!(lines, "| added to a {subject} by `{words}` | {added:.1} µs |")?;
    }
    Ok(lines)
}

fn parse(bench: &Bench<'_>) -> Result<String> {
    const PARSERS: [&str; 2] = ["perfdata-format", "linux-perf-data"];
    execute(cargo().args(
        "build --quiet --release --package perfdata-format --example parse_race".split(' '),
    ))?;
    let recording = bench.recorder.provide(&CHAINS, bench.flags.scale, &bench.folder)?;
    let run = |parser: &str| {
        let program = target_dir().join("release/examples/parse_race");
        bench.in_new_home(Command::new(program).arg(parser).arg(&recording))
    };
    let (ours, theirs) = (run(PARSERS[0])?.1, run(PARSERS[1])?.1);
    ensure!(ours == theirs, "we found {ours}, and the peer {theirs}");
    let times = bench.medians(2, |turn| Ok(run(PARSERS[turn])?.0))?;
    let [ours, theirs] =
        [0, 1].map(|turn| format!("{} {:.1} ms", PARSERS[turn], times[turn] * 1e3));
    Ok(format!(
        "| parsing every sample of the chains | {ours}, {theirs}; **{:.1}×** |\n",
        times[1] / times[0]
    ))
}

pub(super) fn list(
    recorders: &[&Contender],
    figures: &[f64],
    show: impl Fn(f64) -> String,
) -> String {
    let entries =
        recorders.iter().zip(figures).map(|(it, &figure)| format!("{} {}", it.label, show(figure)));
    entries.collect::<Vec<_>>().join(", ")
}

impl Bench<'_> {
    /// Ours, and then the peers.
    pub(super) fn recorders(&self) -> Vec<&Contender> {
        self.ours[..1].iter().chain(&self.peers).collect()
    }

    /// The median of each of `count` measurements, which take turns.
    pub(super) fn medians(
        &self,
        count: usize,
        measure: impl Fn(usize) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let mut figures = vec![Vec::new(); count];
        for _ in 0..self.flags.runs.get() {
            for (turn, figures) in figures.iter_mut().enumerate() {
                figures.push(measure(turn)?);
            }
        }
        figures.iter_mut().for_each(|figures| figures.sort_by(f64::total_cmp));
        Ok(figures.iter().map(|figures| figures[figures.len() / 2]).collect())
    }

    /// What a mode of `costs.c` prints, alone or under a command.
    fn nanoseconds(&self, under: Option<(&Contender, &str)>, mode: &str) -> Result<f64> {
        let program = workload("costs.c");
        let mut command = Command::new(under.map_or(program.as_path(), |(it, _)| it.program()));
        if let Some((_, words)) = under {
            command.args(words.split(' ')).args(["-o", "output"]);
            if words.starts_with("latency") {
                command.args([Path::new("-x"), &program, Path::new("called")]);
            }
            command.arg("--").arg(&program);
        }
        let (_, text) = self.in_new_home(command.arg(mode))?;
        text.trim().parse().with_context(|| format!("{command:?} printed {text}"))
    }

    /// Gives the seconds that it took, and its output.
    pub(super) fn in_new_home(&self, command: &mut Command) -> Result<(f64, String)> {
        let home = tempfile::tempdir_in(&self.folder)?;
        // A recorder whose output is a pipe writes its recording there.
        let output = home.path().join("stdout");
        isolate(command, home.path())
            .current_dir(home.path())
            .stdout(std::fs::File::create(&output)?);
        let start = Instant::now();
        capture(command)?;
        Ok((start.elapsed().as_secs_f64(), std::fs::read_to_string(output)?))
    }
}
