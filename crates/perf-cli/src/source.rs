//! The samples of a view that writes a file: a recording that exists, or one that is made for it.

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Args;
use perf_record::Destination;
use perf_session::{Session, Summary};

use crate::arguments::GlobalFlags;
use crate::input::InputFlags;
use crate::output_file::{Readers, write_file};
use crate::reading::ReadingFlags;
use crate::sampling_flags::SamplingFlags;
use crate::{messages, recording};

#[derive(Debug, Args)]
#[command(mut_arg("pid", |pid| pid.short('p').help("Record these running processes; with -i, keep only their samples")))]
#[command(mut_arg("tid", |tid| tid.short('t').help("The same for threads")))]
#[command(mut_arg("only_events", |event| event.help("The event to record; with -i, the one to show")))]
pub(crate) struct SourceFlags {
    #[command(flatten)]
    input: InputFlags,
    /// Join time on and off the CPU; a recording must have been made with --off-cpu
    #[arg(long)]
    pub(crate) wall: bool,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    pub(crate) reading: ReadingFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
}

impl SourceFlags {
    /// What the samples are of, for a title.
    pub(crate) fn subject(&self) -> String {
        let words = |words: &mut dyn Iterator<Item = String>| words.collect::<Vec<_>>().join(" ");
        let ids = self.reading.pid.iter().chain(&self.reading.tid);
        if !self.records() {
            self.input.name()
        } else if ids.clone().next().is_some() {
            format!("PID {}", words(&mut ids.map(i32::to_string)))
        } else if self.sampling.all_cpus {
            "The whole system".into()
        } else {
            words(&mut self.sampling.workload.iter().map(|word| word.display().to_string()))
        }
    }

    /// Records if that was asked for, and lets `write` turn the samples into the file at `path`.
    /// With no samples, that is left as it was.
    pub(crate) fn write(
        mut self,
        path: &Path,
        global: &GlobalFlags,
        write: impl FnOnce(Session, &File) -> anyhow::Result<Summary>,
    ) -> anyhow::Result<ExitCode> {
        self.check()?;
        messages::set_verbosity(self.reading.verbose, self.quiet);
        let plan = self.records().then(|| {
            let true_stacks = "unwind".parse().expect("it is a method");
            if self.wall && self.reading.events.is_empty() {
                self.reading.events.push("task-clock".into());
            }
            let mut options = perf_record::Options::default();
            (options.call_graph, options.off_cpu) = (true_stacks, self.wall);
            self.sampling.plan(&mut self.reading, options, global)
        });
        let (plan, options) = (plan.transpose()?, self.reading.options(global, self.quiet)?);
        // The file is started first, so that a wrong path costs no recording.
        let outcome = write_file(path, Readers::Anyone, |out| {
            let (mut outcome, mut _folder) = (None, None);
            if let Some(plan) = plan {
                let folder = tempfile::tempdir().context("cannot make a folder to record into")?;
                let file = _folder.insert(folder).path().join("perf.data");
                let command = recording::command(&self.sampling.workload, path == "-");
                outcome = Some(recording::record(
                    plan,
                    command,
                    &Destination::File(file.clone()),
                    |_| {},
                )?);
                self.input.input = Some(file);
            }
            let summary = self.input.with_session(options, |session| {
                let recording = session.recording().clone();
                self.reading.check(&recording)?;
                let summary = write(session, out)?;
                self.reading.note_quality(&recording, &summary);
                Ok(summary)
            })?;
            let emptiness = self.reading.why_empty(&summary);
            emptiness.map_or(Ok(outcome), |reason| bail!("nothing was written, as {reason}"))
        })?;
        Ok(outcome.map_or(ExitCode::SUCCESS, recording::Outcome::status_of_view))
    }

    fn records(&self) -> bool {
        let attaches = !self.reading.pid.is_empty() || !self.reading.tid.is_empty();
        self.input.input.is_none()
            && (attaches || self.sampling.all_cpus || !self.sampling.workload.is_empty())
    }

    fn check(&self) -> anyhow::Result<()> {
        let SamplingFlags { workload, all_cpus, .. } = &self.sampling;
        ensure!(
            self.records() || workload.is_empty() && !all_cpus,
            "give either a recording with -i, or something to record"
        );
        ensure!(
            self.records() || !self.sampling.has_settings(),
            "-F, --count, --call-graph and -m say how to record, so they need a command, -p or -a"
        );
        Ok(())
    }
}
