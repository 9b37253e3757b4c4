//! Where a view of the scheduler gets its recording, and which part of that it shows.

use std::ffi::OsString;
use std::fs::File;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail, ensure};
use clap::{ArgAction, Args};
use event_spec::{CallGraph, Catalogue, EventList};
use perf_events::{CpuList, Host};
use perf_record::{BufferSize, Plan, Target};
use perf_session::{Scrutiny, Session, Summary, TimeRanges};
use perf_trace::sched::{self, Selection};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::name_flags::NameFlags;
use crate::output_file::path_of_open;
use crate::recording::{self, Outcome};
use crate::source::{program_of, record_unnamed};
use crate::target_flags::task_id;

const HOW_TO_RECORD: &str = "Record with `perf-cli sched record -- COMMAND`";

#[derive(Debug, Args)]
pub(super) struct SourceFlags {
    #[command(flatten)]
    input: InputFlags,
    /// How many threads to use [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Say more about what is done
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,

    /// Only these processes. Without -i, record until Ctrl-C or the end of COMMAND
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', value_parser = task_id, help_heading = "Filters")]
    pub(super) pid: Vec<u32>,
    /// The same for threads
    #[arg(short, long, value_name = "TID,...", value_delimiter = ',', value_parser = task_id, help_heading = "Filters")]
    tid: Vec<u32>,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPUS", help_heading = "Filters")]
    cpu: Option<CpuList>,
    /// Only this time, in seconds; either end may be left out
    #[arg(long, value_name = "START,STOP", value_parser = stretch, help_heading = "Filters")]
    time: Option<RangeInclusive<u64>>,

    /// Record while this program runs, and show its threads and its children's
    #[arg(value_name = "COMMAND", last = true, help_heading = "Recording")]
    workload: Vec<OsString>,
    /// Record until Ctrl-C or the end of COMMAND, and show the whole system
    #[arg(short, long, help_heading = "Recording")]
    all_cpus: bool,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE", help_heading = "Recording")]
    mmap_pages: Option<BufferSize>,

    /// Whether -p and -t alone are about perf.data, as perf's `timehist` has them.
    #[arg(skip)]
    pub(super) filters_by_default: bool,
}

/// For the views that show stacks.
#[derive(Debug, Args)]
pub(super) struct StackFlags {
    /// Show stacks, as is done whenever the recording has them. When recording, take them by fp (the
    /// default), dwarf or unwind, as in --call-graph=unwind
    #[arg(short = 'g', long, value_name = "METHOD", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "fp")]
    pub(super) call_graph: Option<CallGraph>,
    #[command(flatten)]
    names: NameFlags,
}

impl SourceFlags {
    pub(super) fn inherit(&mut self, input: &InputFlags, verbose: u8) {
        self.input.inherit(input);
        self.verbose = self.verbose.saturating_add(verbose);
    }

    /// The files that the view reads or runs.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        if self.records() {
            Vec::from_iter(program_of(&self.workload))
        } else {
            vec![self.input.file()]
        }
    }

    /// Records if that was asked for, and runs `view`. If `owns_stdout`, the workload may not
    /// write there.
    ///
    /// The recording is read only once it has ended, so that reading it takes no CPU from the
    /// threads that it is about.
    pub(super) fn show(
        mut self,
        stacks: Option<&StackFlags>,
        owns_stdout: bool,
        global: &GlobalFlags,
        view: impl FnOnce(Session, Selection) -> anyhow::Result<Summary>,
    ) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, self.quiet);
        self.check()?;
        let mut options = perf_session::Options::default();
        options.jobs = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        options.scrutiny = Scrutiny::Losses;
        if let Some(stacks) = stacks {
            options.symbols = stacks.names.options(global)?;
        }
        let (selection, call_graph) = (self.selection(), stacks.and_then(|it| it.call_graph));
        let recorded = self.records().then(|| self.record(call_graph, owns_stdout, global));
        let recorded = recorded.transpose().map_err(super::recording::explain)?;
        if let Some((file, _)) = &recorded {
            self.input.input = Some(path_of_open(file));
            self.input.description = Some("the new recording");
        }
        self.input.with_session(options, HealthNotes::OnlyLosses, |session| {
            if call_graph.is_some() && !sched::has_stacks(session.recording()) {
                log::warn!("the recording has no stacks. Record again with `sched record -g`");
            }
            view(session, selection).map_err(advise)
        })?;
        Ok(recorded.map_or(ExitCode::SUCCESS, |(_, outcome)| outcome.status_of_view()))
    }

    fn has_tasks(&self) -> bool {
        !self.pid.is_empty() || !self.tid.is_empty()
    }

    fn records(&self) -> bool {
        let attaches = self.has_tasks() && !self.filters_by_default;
        self.input.input.is_none() && (attaches || self.all_cpus || !self.workload.is_empty())
    }

    fn check(&self) -> anyhow::Result<()> {
        if self.records() {
            ensure!(self.time.is_none(), "--time is for a recording that exists, which -i names");
            let is_gone = |id: &&u32| !Path::new(&format!("/proc/{id}")).exists();
            return match self.pid.iter().chain(&self.tid).find(is_gone) {
                Some(&id) => Err(perf_record::Error::NoSuchTask(id).into()),
                None => Ok(()),
            };
        }
        ensure!(
            self.workload.is_empty() && !self.all_cpus,
            "give either a recording with -i, or something to record"
        );
        ensure!(self.mmap_pages.is_none(), "-m says how to record, so it needs a command or -a");
        if let Some(path) = self.input.path().filter(|path| matches!(path.try_exists(), Ok(false)))
        {
            bail!(
                "there is no {}. {HOW_TO_RECORD}, name a recording with -i FILE, or add -a to \
                 record now",
                path.display()
            );
        }
        Ok(())
    }

    fn selection(&self) -> Selection {
        let ids = |ids: &[u32]| ids.iter().map(|&id| id as i32).collect();
        let mut selection = Selection::default();
        (selection.pids, selection.tids) = (ids(&self.pid), ids(&self.tid));
        selection.cpus = self.cpu.iter().flat_map(CpuList::iter).collect();
        selection.time.clone_from(&self.time);
        if !self.workload.is_empty() && !self.all_cpus && !self.has_tasks() {
            selection.descendants_of = Some(std::process::id() as i32);
        }
        selection
    }

    fn record(
        &self,
        call_graph: Option<CallGraph>,
        owns_stdout: bool,
        global: &GlobalFlags,
    ) -> anyhow::Result<(File, Outcome)> {
        let mut events = EventList::new(Catalogue::of_this_machine());
        let mut options = perf_record::Options::default();
        options.target = Target::System;
        options.call_graph = call_graph.unwrap_or_default();
        options.buffer_size = self.mmap_pages;
        options.build_id_dir = call_graph.and_then(|_| global.build_id_dir_or_default());
        super::recording::prepare(&mut events, &mut options)?;
        let plan = Plan::new(events, options, Host::detect()?)?;
        record_unnamed(plan, recording::command(&self.workload, owns_stdout))
    }
}

/// Adds what to do about a recording of the wrong kind, and lays bare a session's own errors.
fn advise(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(sched::Error::Session(cause)) => cause.into(),
        Ok(cause) => anyhow!("{cause}. {HOW_TO_RECORD}"),
        Err(error) => error,
    }
}

fn stretch(text: &str) -> anyhow::Result<RangeInclusive<u64>> {
    let stretch = text.parse::<TimeRanges>().ok().and_then(|ranges| ranges.single_stretch());
    stretch.ok_or_else(|| anyhow!("write START,STOP in seconds, as in 12.5,13"))
}
