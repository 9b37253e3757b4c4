//! One program in the table, and the cost of running it.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::rows::{Output, Row};
use super::scripts;
use crate::capture;

/// A run of a row with unwound stacks is stopped after this long.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Contender {
    pub(super) label: String,
    program: PathBuf,
    extra_flags: &'static [&'static str],
    is_peer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cost {
    pub(super) wall: Duration,
    pub(super) peak_bytes: u64,
    /// Whether it reached the time limit, so that the true cost is higher.
    pub(super) was_stopped: bool,
}

/// A finished run. Its output is removed on drop.
pub(super) struct Run {
    pub(super) cost: Cost,
    home: TempDir,
}

impl Contender {
    pub(super) fn ours(program: &Path, extra_flags: &'static [&'static str]) -> Self {
        let label = [&["perf-cli"], extra_flags].concat().join(" ");
        Contender { label, program: program.to_owned(), extra_flags, is_peer: false }
    }

    pub(super) fn peer(program: &Path) -> Result<Self> {
        Ok(Contender {
            label: version_of(program)?,
            program: program.to_owned(),
            extra_flags: &[],
            is_peer: true,
        })
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    /// Does the row's job with an empty `$HOME`, writing to a new file under `folder`.
    pub(super) fn run(&self, row: &Row, recording: &Path, folder: &Path) -> Result<Run> {
        let home = TempDir::with_prefix_in("run-", folder)?;
        let errors = home.path().join("stderr");
        let mut command = match row.output {
            Output::Folded if self.is_peer && row.script.is_none() => {
                let pipeline = r#"set -o pipefail; "$0" script --no-inline "${@:2}" | "$1""#;
                let mut bash = Command::new("bash");
                bash.args(["-c", pipeline]).arg(&self.program).arg(harness::inferno_collapse());
                bash
            }
            _ => {
                let mut command = Command::new(&self.program);
                command.args(row.command.split_whitespace());
                command
            }
        };
        isolate(&mut command, home.path()).current_dir(home.path());
        if let Some(find_script) = row.script {
            command.arg("-s").arg(find_script()).envs(scripts::environment(&self.program));
        }
        command
            .args(row.filter.map(harness::dlfilter))
            .args(self.extra_flags)
            .arg("-i")
            .arg(recording)
            .stdout(File::create(home.path().join("stdout"))?)
            .stderr(File::create(&errors)?);

        let start = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let was_stopped = matches!(row.output, Output::UnwoundStacks)
            && !harness::ends_within(&child, TIME_LIMIT)?;
        if was_stopped {
            child.kill()?;
        }
        let (status, peak_bytes) = harness::wait_with_peak_memory(child)?;
        let cost = Cost { wall: start.elapsed(), peak_bytes, was_stopped };
        let errors = fs::read(errors)?;
        let errors = String::from_utf8_lossy(&errors);
        ensure!(status.success() || was_stopped, "{command:?} failed ({status}):\n{errors}");
        Ok(Run { cost, home })
    }
}

impl Run {
    /// The folder that it ran in.
    pub(super) fn home(&self) -> &Path {
        self.home.path()
    }

    pub(super) fn output_size(&self) -> Result<u64> {
        Ok(self.home.path().join("stdout").metadata()?.len())
    }

    /// The output, streamed: a child's peak memory starts at this process's own.
    pub(super) fn lines(&self) -> Result<impl Iterator<Item = io::Result<String>> + use<>> {
        Ok(BufReader::new(File::open(self.home.path().join("stdout"))?).lines())
    }
}

impl Cost {
    /// The median time and the highest peak of one or more runs.
    pub(super) fn summarise(mut runs: Vec<Cost>) -> Cost {
        runs.sort_by_key(|run| run.wall);
        Cost {
            wall: (runs[(runs.len() - 1) / 2].wall + runs[runs.len() / 2].wall) / 2,
            peak_bytes: runs.iter().map(|run| run.peak_bytes).fold(0, u64::max),
            was_stopped: runs[runs.len() / 2].was_stopped,
        }
    }
}

/// The cost of only reading the recording and writing so many bytes, on one thread.
pub(super) fn only_copy(recording: &Path, output_size: u64, folder: &Path) -> Result<Cost> {
    let (mut output, mut buffer) = (tempfile::tempfile_in(folder)?, vec![b'x'; 256 << 10]);
    let (start, mut input) = (Instant::now(), File::open(recording)?);
    while input.read(&mut buffer)? > 0 {}
    for offset in (0..output_size).step_by(buffer.len()) {
        output.write_all(&buffer[..buffer.len().min((output_size - offset) as usize)])?;
    }
    Ok(Cost { wall: start.elapsed(), peak_bytes: 0, was_stopped: false })
}

/// Keeps the user's configuration, caches and debuginfod servers from a command.
pub(super) fn isolate<'a>(command: &'a mut Command, home: &Path) -> &'a mut Command {
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home).stdin(Stdio::null())
}

/// Such as "perf 7.3.8".
pub(super) fn version_of(perf: &Path) -> Result<String> {
    let text = capture(Command::new(perf).arg("version"))?;
    let version = text.trim().strip_prefix("perf version ");
    Ok(format!("perf {}", version.with_context(|| format!("{} is not perf", perf.display()))?))
}
