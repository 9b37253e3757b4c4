//! `perf-cli top`.

use std::io::{self, BufWriter, IsTerminal};
use std::os::fd::AsFd;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::Args;
use event_spec::CallGraph;
use perf_events::Workload;
use perf_report::{Browser, RefreshOptions, Top};

use crate::annotate_flags::AnnotateFlags;
use crate::global_flags::GlobalFlags;
use crate::interrupts::Interrupts;
use crate::messages::{self, HealthNotes};
use crate::reading::ReadingFlags;
use crate::recording::{self, Outcome};
use crate::sampling_flags::SamplingFlags;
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
    /// Record stacks, by frame pointers unless --call-graph says otherwise
    #[arg(short = 'g')]
    call_chains: bool,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    annotate: AnnotateFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.1..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0.1")
}

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.reading.verbose, self.quiet);
        let options = self.table.options(&self.reading, self.entries.is_some())?;
        anyhow::ensure!(
            !options.shows_latency(),
            "latencies are only for `report`, of a recording made with --switch-events"
        );
        if options.for_browser {
            self.reading.split_unnamed_by_default();
        }
        let mut recording_options = perf_record::Options::default();
        if self.call_chains {
            recording_options.call_graph = CallGraph::FramePointers { max_frames: None };
        }
        let mut plan = self.sampling.plan(&mut self.reading, recording_options, global)?;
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
