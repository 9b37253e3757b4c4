//! `cargo xtask bench`: times us beside real perfs. `docs/performance.md` states the method.

mod agent;
mod agreement;
mod arrow;
mod contender;
mod costs;
mod jit;
mod libbpf;
mod made_up;
mod memory;
mod parquet;
mod python;
mod recording;
mod rows;
mod sched;
mod scripts;
mod stack_agreement;
mod sum_agreement;
mod table;
mod trace;
mod trip;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use harness::{Need, Peer, Profile, build_perf_cli, may_run, target_dir};
use tempfile::{NamedTempFile, TempPath};

use contender::{Contender, Cost};
use costs::COST_ROWS;
use recording::{Recorder, Source};
use rows::{Output, ROWS, Row};
use table::Measured;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A perf to compare with; may be repeated [default: perf 6.1 and 7.3, where installed]
    #[arg(long = "peer", value_name = "PATH")]
    peers: Vec<PathBuf>,
    /// Multiply the number of samples by this
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = parse_scale)]
    scale: f64,
    /// Run only this row; may be repeated
    #[arg(long, value_name = "ROW", value_parser = PossibleValuesParser::new(row_names()))]
    only: Vec<String>,
    /// Take the median of this many runs
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
}

fn rows() -> impl Iterator<Item = &'static Row> {
    ROWS.iter().chain(sched::ROWS).chain(scripts::ROWS)
}

fn row_names() -> impl Iterator<Item = &'static str> {
    rows().map(|row| row.name).chain(COST_ROWS.iter().map(|row| row.name))
}

fn parse_scale(text: &str) -> Result<f64> {
    let scale = text.parse()?;
    ensure!(scale > 0.0 && scale <= 100.0, "give a number above 0, up to 100");
    Ok(scale)
}

struct Bench<'a> {
    flags: &'a Flags,
    folder: PathBuf,
    recorder: Recorder,
    /// With the default number of jobs, and with one.
    ours: [Contender; 2],
    peers: Vec<Contender>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let bench = Bench::prepare(flags)?;
    let is_chosen = |name: &str, needs: &[Need]| {
        (flags.only.is_empty() || flags.only.iter().any(|wanted| wanted == name))
            && may_run(name, needs)
    };
    let (mut measured, mut costs, mut failed) = (Vec::new(), String::new(), Vec::new());
    let mut fail = |name, error: anyhow::Error| {
        eprintln!("{name}: FAILED: {error:#}");
        failed.push(name);
    };
    for row in rows() {
        let tools = match row.output {
            _ if row.script.is_some() => scripts::NEEDS,
            Output::Folded => &[Need::Inferno],
            _ => &[],
        };
        if is_chosen(row.name, &[row.recording.needs, tools].concat()) {
            measured.extend(bench.measure(row).map_err(|error| fail(row.name, error)));
        }
    }
    for row in COST_ROWS.iter().filter(|row| is_chosen(row.name, row.needs)) {
        eprintln!("{}: measuring", row.name);
        costs.extend((row.measure)(&bench).map_err(|error| fail(row.name, error)));
    }
    if !measured.is_empty() {
        println!("\n{}", table::render(&bench.ours, &bench.peers, &measured));
    }
    if !costs.is_empty() {
        println!("\n| job | result |\n| --- | --- |\n{costs}");
    }
    println!("Medians of {}. Machine: {}.", flags.runs, table::machine()?);
    ensure!(failed.is_empty(), "these rows failed: {}", failed.join(", "));
    ensure!(!measured.is_empty() || !costs.is_empty(), "no row could run on this machine");
    Ok(())
}

impl<'a> Bench<'a> {
    fn prepare(flags: &'a Flags) -> Result<Self> {
        let programs: Vec<&Path> = if flags.peers.is_empty() {
            Peer::ALL.into_iter().filter_map(Peer::find).collect()
        } else {
            flags.peers.iter().map(PathBuf::as_path).collect()
        };
        let first = programs.first().with_context(|| {
            format!("give --peer PATH, or get {}", Need::Peer(Peer::Perf7).remedy())
        })?;
        let peers = programs.iter().map(|path| Contender::peer(path)).collect::<Result<_>>()?;
        // perf 7.3 reads what 6.1 writes, but not the reverse.
        let recorder = Recorder::new(Peer::Perf6.find().unwrap_or(first))?;

        let folder = target_dir().join("bench");
        fs::create_dir_all(&folder)?;
        eprintln!("building perf-cli");
        let binary = build_perf_cli(Profile::Release);
        let ours = [Contender::ours(&binary, &[]), Contender::ours(&binary, &["--jobs", "1"])];
        Ok(Bench { flags, folder, recorder, ours, peers })
    }

    fn measure(&self, row: &'static Row) -> Result<Measured> {
        let recording = self.recorder.provide(row.recording, self.flags.scale, &self.folder)?;
        eprintln!("{}: comparing outputs", row.name);
        let output_size = self.check_agreement(row, &recording)?;

        eprintln!("{}: timing", row.name);
        let contenders: Vec<&Contender> = self.ours.iter().chain(&self.peers).collect();
        let (mut costs, mut limits) = (vec![Vec::new(); contenders.len()], Vec::new());
        // Taking turns spreads any change in the machine's load over all of them.
        for _ in 0..self.flags.runs.get() {
            limits.push(contender::only_copy(&recording, output_size, &self.folder)?);
            for (contender, costs) in contenders.iter().zip(&mut costs) {
                if !costs.iter().any(|cost: &Cost| cost.was_stopped) {
                    costs.push(contender.run(row, &recording, &self.folder)?.cost);
                }
            }
        }
        let mut ours: Vec<Cost> = costs.into_iter().map(Cost::summarise).collect();
        let peers = ours.split_off(self.ours.len());
        let samples = match row.recording.source {
            Source::Trace(_) => {
                self.ours[0].run(row, &recording, &self.folder)?.lines()?.count() as u64
            }
            _ => self.recorder.count_samples(&recording)?,
        };
        let limit = Cost::summarise(limits).wall;
        let serial_share = self.serial_share(row, &recording)?;
        Ok(Measured { row, samples, ours, peers, limit, serial_share })
    }

    /// The part of a run on one thread that is spent outside the workers, which alone share out
    /// their work among more threads.
    fn serial_share(&self, row: &Row, recording: &Path) -> Result<f64> {
        let verbose = Contender::ours(self.ours[0].program(), &["--jobs", "1", "-vv"]);
        let mut shares = Vec::new();
        for _ in 0..self.flags.runs.get() {
            let run = verbose.run(row, recording, &self.folder)?;
            let log = fs::read_to_string(run.home().join("stderr"))?;
            let steps = log.lines().filter_map(|line| line.strip_prefix("milliseconds by step:"));
            let working = steps.filter_map(|line| line.split_once("workers ")?.1.split(',').next());
            let milliseconds = working.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
            ensure!(milliseconds > 0.0, "the log does not give the workers' time");
            shares.push(1.0 - milliseconds / 1e3 / run.cost.wall.as_secs_f64());
        }
        shares.sort_by(f64::total_cmp);
        Ok(shares[shares.len() / 2])
    }

    fn scaled(&self, count: u64) -> u64 {
        (count as f64 * self.flags.scale).ceil() as u64
    }

    /// It is removed on drop.
    fn temporary_file(&self) -> Result<TempPath> {
        Ok(NamedTempFile::new_in(&self.folder)?.into_temp_path())
    }

    /// These untimed runs also bring every file that is read into the page cache. It gives the size
    /// of our output.
    fn check_agreement(&self, row: &Row, recording: &Path) -> Result<u64> {
        let run = |contender: &Contender| contender.run(row, recording, &self.folder);
        let (parallel, serial) = (run(&self.ours[0])?, run(&self.ours[1])?);
        agreement::check(parallel.lines()?, vec![serial.lines()?], |a, b| a == b)
            .context("our output changes with --jobs 1")?;

        // The peers disagree on inlined frames, and may not finish with them.
        let is_unwound = matches!(row.output, Output::UnwoundStacks);
        let command = if is_unwound { "script --no-inline" } else { row.command };
        let run = |peer: &Contender| peer.run(&Row { command, ..*row }, recording, &self.folder);
        let peers = self.peers.iter().map(run).collect::<Result<Vec<_>>>()?;
        let lines = peers.iter().map(|peer| peer.lines()).collect::<Result<_>>()?;
        let ours = parallel.lines()?;
        match row.output {
            Output::Lines(lines_agree) => agreement::check(ours, lines, lines_agree),
            Output::Branches => {
                agreement::check_by_thread(ours, lines, agreement::branch_lines_agree)
            }
            Output::UnwoundStacks => {
                stack_agreement::check(ours, lines, agreement::script_lines_agree)
            }
            Output::Report => sum_agreement::check_reports(ours, lines),
            Output::Folded => sum_agreement::check_folded(ours, lines),
        }
        .context("our output differs from the peers'")?;
        parallel.output_size()
    }
}
