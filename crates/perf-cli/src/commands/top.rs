//! `perf-cli top`.

mod recording_flags;

use std::io::{self, BufWriter, IsTerminal};
use std::os::fd::AsFd;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::Args;
use perf_events::Workload;
use perf_report::{Browser, Options, RefreshOptions, Top, View};
use perf_session::CodeKind;

use self::recording_flags::RecordingFlags;
use crate::annotate_flags::AnnotateFlags;
use crate::global_flags::GlobalFlags;
use crate::interrupts::Interrupts;
use crate::messages::{self, HealthNotes};
use crate::reading::ReadingFlags;
use crate::recording::{self, Outcome};
use crate::sampling_flags::SamplingFlags;
use crate::satisfied_flags::SatisfiedNameFlags;
use crate::switch_flags::SwitchFlags;
use crate::table_flags::TableFlags;

#[derive(Debug, Args)]
#[command(mut_arg("pid", |pid| pid.short('p').help("Sample these running processes")))]
#[command(mut_arg("tid", |tid| tid.short('t').help("Sample these running threads")))]
#[command(mut_arg("only_events", |event| event.help("The events to sample [default: cycles:P]")))]
#[command(mut_arg("comms", |comms| comms.short(None)), mut_arg("count", |count| count.short('c')))]
pub(crate) struct Flags {
    /// Seconds between refreshes
    #[arg(short, long, value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    delay: Duration,
    /// Write this many rows of text each time [default: 20]
    #[arg(short = 'E', long, value_name = "N")]
    entries: Option<usize>,
    /// Forget all samples at each refresh, and not an eighth of them
    #[arg(short, long)]
    zero: bool,
    /// Leave out the rows that have fewer samples than this
    #[arg(short = 'f', long, value_name = "N")]
    count_filter: Option<u64>,
    /// Leave out the samples in the kernel's code
    #[arg(short = 'K', long = "hide_kernel_symbols", alias = "hide-kernel-symbols")]
    hide_kernel_symbols: bool,
    /// Leave out the samples in other code
    #[arg(short = 'U', long = "hide_user_symbols", alias = "hide-user-symbols")]
    hide_user_symbols: bool,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    switch: SwitchFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    annotate: AnnotateFlags,
    #[command(flatten)]
    _satisfied: SatisfiedNameFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.1..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0.1")
}

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.reading.verbose, self.quiet);
        let mut options = self.options()?;
        if options.for_browser {
            self.reading.split_unnamed_by_default();
        }
        anyhow::ensure!(
            !self.reading.has_itrace(),
            "top decodes no hardware trace; record one, and give --itrace to `perf-cli report`"
        );
        let confine = |events: &mut _| self.recording.confine(events);
        let mut plan =
            self.sampling.plan(&mut self.reading, self.recording.options(), global, confine)?;
        self.recording.set_priority()?;
        let session_options = self.reading.options(global, self.quiet)?;
        let mut command = recording::command(&self.sampling.workload, true);
        if let Some(command) = command.as_mut().filter(|_| options.for_browser) {
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        }

        command.iter_mut().for_each(|command| plan.prepare_workload(command));
        let mut workload = command.map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        let (recorder, records) = recording::open(plan, workload.as_mut())?.start_live()?;
        let session = records.into_session(session_options)?;
        options.check(session.recording())?;
        options.event_switch = self.switch.switch(session.recording())?;
        let top = Top::new(&session, &options, !self.zero);
        let show_then_stop_recorder = || {
            let shown = self.show(&top, options.for_browser, || interrupts.caught() != 0);
            interrupts.raise();
            shown
        };
        let read = || top.follow_while(session, show_then_stop_recorder);
        let (ending, (summary, shown)) = recorder.run_with_reader(Some(interrupts.as_fd()), read);
        interrupts.stop_catching();
        let status = recording::end(workload);
        if let Ok(summary) = &summary {
            HealthNotes::All.warn(&summary.health);
        }
        shown?;
        if let Some(reason) = self.reading.why_empty(&summary?) {
            log::warn!("{reason}");
        }
        Ok(Outcome::new(ending?, status?, &interrupts).status_of_view())
    }

    fn options(&self) -> anyhow::Result<Options> {
        let is_history = self.recording.branch_history;
        let mut options =
            self.table.options(&self.reading, self.entries.is_some() || is_history)?;
        anyhow::ensure!(
            !options.needs_switches(),
            "latencies and parallelism are only for `report`, of a recording made with --switch-events"
        );
        if is_history {
            options.view = View::BranchHistories;
        } else if self.recording.branches().is_some() {
            options.view = View::Branches;
        }
        options.least_samples = self.count_filter.unwrap_or(0);
        if self.hide_kernel_symbols {
            options.hidden_code.push(CodeKind::Kernel);
        }
        if self.hide_user_symbols {
            options.hidden_code.extend([CodeKind::User, CodeKind::Jit, CodeKind::Interpreted]);
        }
        Ok(options)
    }

    fn show(&self, top: &Top, in_browser: bool, should_stop: impl Fn() -> bool) -> io::Result<()> {
        if in_browser {
            let _messages = messages::hold();
            return Browser::live(top, self.delay, &self.annotate.options()).run(should_stop);
        }
        let mut options = RefreshOptions::default();
        options.interval = self.delay;
        options.rows = self.entries.unwrap_or(options.rows);
        options.clear_screen = io::stdout().is_terminal();
        top.write_repeatedly(&options, BufWriter::new(io::stdout()), should_stop)
    }
}
