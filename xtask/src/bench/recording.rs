//! Makes the benchmark's recordings with a real perf, and keeps them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use harness::{Need, with_tracefs};

use super::contender::{isolate, version_of};
use crate::capture;

/// 50 kHz: a million samples take 20 seconds of CPU time.
const PERIOD_NANOS: u64 = 20_000;

const ATTEMPTS: usize = 5;

/// Repeats a command until it has used `$0` hundredths of a second of CPU time. Fields 16 and 17
/// of `stat` are the user and system time of the children that have ended.
const REPEAT: &str = r#"until read -ra stat </proc/$$/stat; ((stat[15] + stat[16] >= $0)); do
    "$@" || exit
done"#;

/// A kind of recording, of any size.
pub(super) struct Recording {
    pub(super) name: &'static str,
    /// What its samples are, for the table.
    pub(super) subject: &'static str,
    /// The least number of samples at full size.
    pub(super) samples: u64,
    pub(super) needs: &'static [Need],
    pub(super) source: Source,
}

pub(super) enum Source {
    /// Builds what gives at least this many samples.
    Workload(fn(u64) -> Workload),
    /// Writes a file with at least this many.
    Generated(fn(&Path, u64)),
    /// Writes a trace that decodes to at least this many. The file itself holds none.
    Trace(fn(&Path, u64)),
}

/// A command, and how to record it.
pub(super) struct Workload {
    pub(super) record_flags: String,
    pub(super) command: Vec<OsString>,
}

impl Workload {
    /// Samples CPU time, repeating `command` as often as a machine of this speed needs to.
    pub(super) fn sampled(
        samples: u64,
        record_flags: &str,
        command: impl IntoIterator<Item = OsString>,
    ) -> Self {
        Self::sampled_every(PERIOD_NANOS, samples, record_flags, command)
    }

    /// Like [`Workload::sampled`], with another period.
    pub(super) fn sampled_every(
        nanos: u64,
        samples: u64,
        record_flags: &str,
        command: impl IntoIterator<Item = OsString>,
    ) -> Self {
        // The timer misses a few periods.
        let hundredths = (samples * nanos * 105 / 100).div_ceil(10_000_000);
        let repeat = ["bash", "-c", REPEAT, &hundredths.to_string()].map(OsString::from);
        Workload {
            record_flags: format!("-e cpu-clock -c {nanos} {record_flags}"),
            command: repeat.into_iter().chain(command).collect(),
        }
    }
}

/// The perf that records.
pub(super) struct Recorder {
    program: PathBuf,
    version: String,
}

impl Recorder {
    pub(super) fn new(program: &Path) -> Result<Self> {
        Ok(Recorder { program: program.to_owned(), version: version_of(program)? })
    }

    /// The path of the recording in `folder`, which is made unless it is there and was made by
    /// the same command, perf and kernel.
    pub(super) fn provide(
        &self,
        recording: &Recording,
        scale: f64,
        folder: &Path,
    ) -> Result<PathBuf> {
        let samples = (recording.samples as f64 * scale).ceil() as u64;
        let path = folder.join(format!("{}-{samples}.data", recording.name));
        let workload = match recording.source {
            Source::Workload(workload) => workload,
            Source::Generated(generate) | Source::Trace(generate) => {
                generate(&path, samples);
                return Ok(path);
            }
        };
        let kernel = fs::read_to_string("/proc/version")?;
        let record = self.command(workload(samples), &path);
        let recipe = format!("{}\n{kernel}{record:?}\n", self.version);
        let recipe_path = path.with_extension("recipe");
        if path.exists() && fs::read_to_string(&recipe_path).is_ok_and(|old| old == recipe) {
            return Ok(path);
        }

        eprintln!("recording {}", path.display());
        // Emptied first, so that an interrupted recording is never taken for a finished one.
        fs::write(&recipe_path, "")?;
        // Where timer interrupts are dear, as in some virtual machines, many periods are missed.
        let mut goal = samples;
        for _ in 0..ATTEMPTS {
            fs::write(&path, "")?;
            let home = tempfile::tempdir()?;
            capture(isolate(&mut self.command(workload(goal), &path), home.path()))?;
            let recorded = self.count_samples(&path)?;
            if recorded >= samples {
                fs::write(&recipe_path, recipe)?;
                return Ok(path);
            }
            goal = goal * samples / recorded.max(samples / 8).max(1) * 11 / 10;
        }
        bail!(
            "perf does not get to {samples} samples: try on an idle machine, as root, with \
             kernel.perf_event_max_sample_rate at its default of 100000"
        )
    }

    fn command(&self, workload: Workload, path: &Path) -> Command {
        let mut record = with_tracefs(&self.program);
        record.args(["record", "--no-buildid-cache", "--no-bpf-event", "-o"]).arg(path);
        if Need::Root.is_met() {
            record.args(["-m", "64M"]);
        } else {
            record.args(["--all-user", "--user-callchains"]);
        }
        record.args(workload.record_flags.split_whitespace()).arg("--").args(workload.command);
        record
    }

    pub(super) fn count_samples(&self, recording: &Path) -> Result<u64> {
        count_samples(&self.program, recording)
    }
}

pub(super) fn count_samples(reader: &Path, recording: &Path) -> Result<u64> {
    let home = tempfile::tempdir()?;
    let mut report = with_tracefs(reader);
    report.args(["report", "--stats", "-i"]).arg(recording);
    let stats = capture(isolate(&mut report, home.path()))?;
    let mut words = stats.split_whitespace().skip_while(|&word| word != "SAMPLE");
    (words.nth(2).and_then(|count| count.parse().ok()))
        .with_context(|| format!("{} has no samples", recording.display()))
}
