//! `perf-cli bpf run`.

use std::ffi::OsString;
use std::io::{self, BufWriter};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgAction, Args};
use event_targets::tools::{RunningObject, ToolEnding};
use perf_events::Workload;
use perf_record::Ending;

use super::adjustments::{Adjustments, with_remedy};
use super::printer::Printer;
use crate::interrupts::Interrupts;
use crate::messages;
use crate::recording::{self, Outcome};
use crate::target_flags::{choose_target, task_id};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The compiled object
    file: PathBuf,
    /// Watch this program and its children, until it ends
    #[arg(value_name = "COMMAND", last = true)]
    workload: Vec<OsString>,
    /// Watch these running processes
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, conflicts_with_all = ["tid", "all_cpus"])]
    pid: Vec<u32>,
    /// Watch these running threads
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, conflicts_with = "all_cpus")]
    tid: Vec<u32>,
    /// Watch the whole system (the default with no command, -p or -t)
    #[arg(short, long)]
    all_cpus: bool,
    /// Stop after this many seconds
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// Run `perf_event` programs this many times for each second of CPU time
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 99, value_parser = clap::value_parser!(u64).range(1..))]
    freq: u64,
    /// Write a line of JSON for each message and each entry
    #[arg(short, long)]
    json: bool,
    /// Show the verifier's whole log
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Print only the object's output, and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    adjustments: Adjustments,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().parse().ok();
    number
        .and_then(|number| Duration::try_from_secs_f64(number).ok())
        .ok_or("give a number of seconds")
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, self.quiet);
        let (object, mut options) = self.adjustments.open(&self.file)?;
        options.pin_folder = Some("/sys/fs/bpf".into());
        let command = recording::command(&self.workload, self.json);
        let mut workload = command.map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        let target = choose_target(&self.pid, &self.tid, self.all_cpus || self.workload.is_empty());
        let target = event_targets::Target::from(&target);
        let started =
            RunningObject::start(&object, &options, &target, workload.as_ref(), self.freq);
        let running = started.map_err(|error| match error {
            event_targets::Error::Object(error) => with_remedy(error),
            event_targets::Error::NothingToAttach { .. } => {
                anyhow::anyhow!("{error}; give one a place with --attach PROGRAM=PLACE")
            }
            other => other.into(),
        })?;
        if self.workload.is_empty() && self.duration.is_none() && running.has_attachments() {
            log::info!("Running; press Ctrl-C to stop");
        }

        let mut printer = Printer::new(&object, self.json, BufWriter::new(io::stdout().lock()));
        let ended =
            running.follow(workload.as_mut(), interrupts.as_fd(), self.duration, &mut printer);
        interrupts.stop_catching();
        let printed = ended.map_err(anyhow::Error::from).and_then(|(ending, maps)| {
            printer.maps(&maps)?;
            Ok(ending)
        });
        let status = recording::end(workload);
        let ending = match printed? {
            ToolEnding::WorkloadEnded => Ending::WorkloadEnded,
            ToolEnding::Done => Ending::TargetsEnded,
        };
        Ok(Outcome::new(ending, status?, &interrupts).status_of_view())
    }
}
