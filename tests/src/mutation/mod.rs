//! Runs perf-cli on damaged copies of sound input, for the tests and for `cargo xtask mutate`.
//!
//! A subject is some sound input and the commands that read it. A case damages that input, runs
//! one command in a process of its own, and judges how it ended. `docs/limits.md` defines the faults.

mod go_layout;
mod judge;
mod layout;
mod mutator;
mod subjects;

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use tempfile::TempDir;

pub use judge::{Fault, acts_on_terminal};
pub use subjects::Family;
use subjects::{COUNT_SAMPLES, Input, Subject};

/// What a run is made of.
#[derive(Debug)]
pub struct Campaign<'a> {
    /// The perf-cli under test.
    pub program: &'a Path,
    /// With a case's number and the sound input, this decides the damage.
    pub seed: u64,
    /// Gets a folder for each finding.
    pub findings: &'a Path,
}

/// How the cases of one subject ended.
#[derive(Debug, Default)]
pub struct Tally {
    /// The subject's name.
    pub subject: &'static str,
    /// The cases that ended well and said nothing.
    pub accepted: u64,
    /// Those that ended well after a warning.
    pub warned: u64,
    /// Those that ended with an error message.
    pub refused: u64,
    /// The rest.
    pub findings: Vec<Finding>,
    /// The most time that one case took, by the clock.
    pub longest: Duration,
    /// The most resident memory that one case had, in bytes.
    pub largest: u64,
}

/// A case that ended badly.
#[derive(Debug)]
pub struct Finding {
    /// What went wrong.
    pub fault: Fault,
    /// Holds its input, and a script named `run` that repeats it.
    pub folder: PathBuf,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.folder.join("run").display(), self.fault)
    }
}

impl Campaign<'_> {
    /// Runs the numbered cases, shared evenly among the subjects of `family`.
    pub fn run(&self, family: Family, cases: Range<u64>) -> Result<Vec<Tally>> {
        let subjects = family.subjects(self.program)?;
        let tally = |(index, subject)| {
            self.run_subject(subject, cases.clone().skip(index).step_by(subjects.len()))
        };
        subjects.iter().enumerate().map(tally).collect()
    }

    fn run_subject(&self, subject: &Subject, cases: impl Iterator<Item = u64>) -> Result<Tally> {
        let folder = TempDir::with_prefix("test-perf-cli-")?;
        let folder = folder.path();
        for (name, bytes) in &subject.files {
            fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
            fs::write(folder.join(name), bytes)?;
        }
        let sound_samples = self.check_sound_input(subject, folder)?;
        self.check_file_is_read(subject, folder)?;

        let mut tally = Tally { subject: subject.name, ..Tally::default() };
        for number in cases {
            let rng = &mut Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ number);
            let command = subject.commands[rng.usize(..subject.commands.len())];
            let (name, sound) = &subject.files[0];
            let damaged = match &subject.input {
                Input::File(regions) => mutator::damage_file(sound, regions, rng),
                Input::Lines => mutator::damage_lines(sound, rng),
                Input::Json => mutator::damage_json(sound, rng),
                Input::Text(texts) => mutator::damage_text(texts, rng),
            };
            let is_typed = matches!(subject.input, Input::Text(_));
            let words = words(command, if is_typed { &damaged } else { b"" });
            if !is_typed {
                replace_file(&folder.join(name), &damaged)?;
            }
            let least_lines = if command == COUNT_SAMPLES {
                layout::samples_owed(sound, sound_samples, &damaged)
            } else {
                0
            };
            let ending = judge::run(self.program, &words, subject.environment, folder)?;
            tally.longest = tally.longest.max(ending.time);
            tally.largest = tally.largest.max(ending.peak_bytes);
            match ending.fault(least_lines) {
                Some(fault) => {
                    if !is_typed {
                        // The command may have changed it, as `config` does.
                        replace_file(&folder.join(name), &damaged)?;
                    }
                    let name = format!("{}-seed-{}-case-{number}", subject.name, self.seed);
                    let folder = self.save(&name, folder, &words, subject.environment)?;
                    tally.findings.push(Finding { fault, folder });
                }
                None if !ending.status.success() => tally.refused += 1,
                None if !ending.stderr.is_empty() => tally.warned += 1,
                None => tally.accepted += 1,
            }
        }
        Ok(tally)
    }

    /// Damage proves nothing of a command that fails anyway. Gives a recording's number of samples.
    fn check_sound_input(&self, subject: &Subject, folder: &Path) -> Result<usize> {
        let mut samples = 0;
        for &command in subject.commands {
            let text = if let Input::Text(texts) = subject.input { texts[0] } else { "" };
            let words = words(command, text.as_bytes());
            let ending = judge::run(self.program, &words, subject.environment, folder)?;
            let is_counting = command == COUNT_SAMPLES;
            ensure!(
                ending.status.success() && !(is_counting && ending.lines() == 0),
                "`{command}` cannot read the sound {}: {}",
                subject.name,
                String::from_utf8_lossy(&ending.stderr)
            );
            if is_counting {
                samples = ending.lines();
            }
        }
        Ok(samples)
    }

    /// Nor does it prove anything of a file that is not found, so emptying the file must show.
    fn check_file_is_read(&self, subject: &Subject, folder: &Path) -> Result<()> {
        if matches!(subject.input, Input::Text(_)) {
            return Ok(());
        }
        let (name, sound) = &subject.files[0];
        for command in subject.commands {
            let run_on = |bytes: &[u8]| {
                replace_file(&folder.join(name), bytes)?;
                judge::run(self.program, &words(command, b""), subject.environment, folder)
            };
            if !run_on(b"")?.is_like(&run_on(sound)?) {
                return Ok(());
            }
        }
        bail!("no command of {} reads {name}", subject.name)
    }

    fn save(
        &self,
        name: &str,
        files: &Path,
        words: &[OsString],
        environment: &[(&str, &str)],
    ) -> Result<PathBuf> {
        let folder = self.findings.join(name);
        fs::create_dir_all(&folder)?;
        let copy = Command::new("cp").arg("-r").arg(files.join(".")).arg(&folder).status()?;
        ensure!(copy.success(), "cannot copy the input to {}", folder.display());
        let quoted = |word: &[u8]| {
            [
                b"'",
                &word.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..])[..],
                b"' ",
            ]
            .concat()
        };
        let mut script = b"cd \"$(dirname \"$0\")\" && HOME=. ".to_vec();
        for (name, value) in environment {
            script.extend(format!("{name}={value} ").bytes());
        }
        script.extend(b"exec \"${PERF_CLI:-perf-cli}\" ");
        script.extend(words.iter().flat_map(|word| quoted(word.as_bytes())));
        fs::write(folder.join("run"), script)?;
        Ok(folder)
    }
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Some file systems write a file out at once if it replaces its own contents.
    fs::remove_file(path)?;
    fs::write(path, bytes)
}

/// The words of `command`, where one that ends in `=` is followed by `text`.
fn words(command: &str, text: &[u8]) -> Vec<OsString> {
    let word =
        |word: &str| [word.as_bytes(), if word.ends_with('=') { text } else { b"" }].concat();
    command.split_whitespace().map(word).map(OsString::from_vec).collect()
}
