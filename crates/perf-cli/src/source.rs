//! The samples of a view that writes a file: a recording that exists, or one that is made for it.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use perf_record::{Destination, Plan};
use perf_session::{Session, Summary};

use crate::data_set_flags::DataSetFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::output_file::{ReadableBy, path_of_open, write_file};
use crate::reading::ReadingFlags;
use crate::sampling_flags::SamplingFlags;
use crate::wall_flags::WallFlags;
use crate::{messages, recording};

#[derive(Debug, Args)]
#[command(mut_arg("pid", |pid| pid.short('p').help("Record these running processes; with -i, keep only their samples")))]
#[command(mut_arg("tid", |tid| tid.short('t').help("The same for threads")))]
#[command(mut_arg("only_events", |event| event.help("The event to record; with -i, the one to show")))]
pub(crate) struct SourceFlags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    pub(crate) wall: WallFlags,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    pub(crate) reading: ReadingFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    data_sets: DataSetFlags,
}

/// What [`SourceFlags`] stand for.
pub(crate) struct Prepared {
    plan: Option<Plan>,
    options: perf_session::Options,
}

impl SourceFlags {
    /// What the samples are of, for a title.
    pub(crate) fn subject(&self) -> String {
        let words = |words: &mut dyn Iterator<Item = String>| words.collect::<Vec<_>>().join(" ");
        let ids = self.reading.pid.iter().chain(&self.reading.tid);
        if !self.records() {
            let merged = self.data_sets.merge.len();
            let more = if merged > 0 { format!(" and {merged} more") } else { String::new() };
            self.input.name() + &more + &self.data_sets.describe_filters()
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
        let (prepared, inputs) = (self.prepare(global)?, self.inputs());
        // The file is started first, so that a wrong path costs no recording.
        write_file(path, ReadableBy::Anyone, &inputs, |out| {
            self.read(prepared, path == "-", |session| write(session, out).map(Some))
        })
    }

    /// Checks the flags, and plans a recording if they ask for one.
    pub(crate) fn prepare(&mut self, global: &GlobalFlags) -> anyhow::Result<Prepared> {
        self.check()?;
        if !self.records() {
            self.input.data_sets = Some(self.data_sets.clone());
            self.reading.check_stored(&self.input, &[("--wakers", self.wall.wakers)])?;
        }
        messages::set_verbosity(self.reading.verbose, self.quiet);
        let plan = self.records().then(|| {
            let true_stacks = "unwind".parse().expect("it is a method");
            if self.wall.is_wanted() && self.reading.events.is_empty() {
                self.reading.events.push("task-clock".into());
            }
            let mut options = perf_record::Options::default();
            options.call_graph = true_stacks;
            options.off_cpu = self.wall.is_wanted();
            options.waker_stacks = self.wall.wakers;
            self.sampling.plan(&mut self.reading, options, global, |_| Ok(()))
        });
        Ok(Prepared { plan: plan.transpose()?, options: self.reading.options(global, self.quiet)? })
    }

    /// Makes any recording, and runs `view` on the samples. It gives no summary if it had no need
    /// to read them. No samples are an error.
    pub(crate) fn read(
        mut self,
        Prepared { plan, options }: Prepared,
        we_use_stdout: bool,
        view: impl FnOnce(Session) -> anyhow::Result<Option<Summary>>,
    ) -> anyhow::Result<ExitCode> {
        let command = recording::command(&self.sampling.workload, we_use_stdout);
        let recorded = plan.map(|plan| record_unnamed(plan, command)).transpose()?;
        if let Some((file, _)) = &recorded {
            self.input.input = Some(path_of_open(file));
            self.input.description = Some("the new recording");
        }
        let summary = self.input.with_session(options, HealthNotes::All, |session| {
            let recording = session.recording().clone();
            self.reading.check(&recording)?;
            let summary = view(session)?;
            if let Some(summary) = &summary {
                self.reading.warn_of_undecoded_trace(&recording, summary);
            }
            Ok(summary)
        })?;
        if let Some(reason) = summary.and_then(|summary| self.reading.why_empty(&summary)) {
            bail!("nothing was written, as {reason}");
        }
        Ok(recorded.map_or(ExitCode::SUCCESS, |(_, outcome)| outcome.status_of_view()))
    }

    /// Runs `view` on each recording by itself, if they are to be read in their stored form. It says
    /// whether that had a selected sample.
    #[cfg(feature = "parquet")]
    pub(crate) fn read_each_stored(
        &self,
        prepared: &Prepared,
        mut view: impl FnMut(Session) -> anyhow::Result<bool>,
    ) -> Option<anyhow::Result<ExitCode>> {
        use crate::data_set_flags::uncovered;

        let flags = self.input.stored_form()?;
        Some(self.input.with_path(|_| {
            let (inputs, mut has_samples) =
                (flags.inputs(&self.input.file(), prepared.options.clone())?, false);
            for session in inputs.parts().map_err(uncovered)? {
                let mut session = session.map_err(uncovered)?;
                self.reading.check(session.recording())?;
                if session.recording().stored.is_none() {
                    session.on_end(|summary| HealthNotes::All.warn(&summary.health));
                }
                has_samples |= view(session)?;
            }
            ensure!(has_samples, "the filters keep none of its samples, so nothing was written");
            Ok(ExitCode::SUCCESS)
        }))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let subject = if self.records() {
            Vec::from_iter(program_of(&self.sampling.workload))
        } else {
            self.input.files()
        };
        subject.into_iter().chain(self.reading.files()).collect()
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
            !(self.records() && self.data_sets.is_given()),
            "--merge, --where, --since and --until are for what was recorded earlier; name that with -i"
        );
        ensure!(
            self.records() || !self.sampling.has_settings(),
            "-F, --count, --call-graph, -m and --no-runtime-stacks say how to record, so they need \
             a command, -p or -a"
        );
        Ok(())
    }
}

/// Records into a file in `$TMPDIR` that has no name, and so is gone however we end.
pub(crate) fn record_unnamed(
    plan: Plan,
    command: Option<Command>,
) -> anyhow::Result<(File, recording::Outcome)> {
    let folder = tempfile::env::temp_dir();
    let folder = folder.display();
    let failure = || format!("cannot record into {folder} (TMPDIR chooses another folder)");
    let file = tempfile::tempfile().with_context(failure)?;
    let outcome = recording::record(plan, command, &Destination::File(path_of_open(&file)), |_| {});
    // The recorder's own advice is for a file that its user named, and keeps.
    let outcome = outcome.map_err(|error| match error.downcast_ref() {
        Some(perf_record::Error::DiskFull { cause, .. }) => anyhow!(
            "nothing was written, as there is no more room for the recording in {folder}: {cause}. \
             Free some space, or set TMPDIR to a larger folder"
        ),
        Some(perf_record::Error::Write { source, .. }) => anyhow!("{}: {source}", failure()),
        _ => error,
    })?;
    Ok((file, outcome))
}

/// The file that a workload runs, unless that is left to `$PATH`.
pub(crate) fn program_of(workload: &[OsString]) -> Option<PathBuf> {
    workload.first().filter(|word| word.as_encoded_bytes().contains(&b'/')).map(PathBuf::from)
}
