//! A recording from start to end: its workload, Ctrl-C, and the status to exit with.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use perf_events::Workload;
use perf_record::{Destination, Ending, Plan, Recorder, Summary};

use crate::interrupts::{self, Interrupts};
use crate::switch_events::SwitchEvents;

/// How a recording ended.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Outcome {
    Interrupted { signal: i32 },
    WorkloadEnded(ExitStatus),
    TargetsEnded,
}

/// The workload's command, if there is one. It must not write where our own output goes.
pub(crate) fn command(words: &[OsString], we_use_stdout: bool) -> Option<Command> {
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments);
    if we_use_stdout {
        command.stdout(io::stderr());
    }
    Some(command)
}

/// Calls `on_written` once the file is complete, which may be long before the workload has ended.
pub(crate) fn record(
    plan: Plan,
    command: Option<Command>,
    destination: &Destination,
    on_written: impl FnOnce(&Summary),
) -> anyhow::Result<Outcome> {
    record_switching(plan, command, destination, &[], on_written)
}

/// Also goes on to the next file whenever one of `switch_events` happens.
pub(crate) fn record_switching(
    mut plan: Plan,
    mut command: Option<Command>,
    destination: &Destination,
    switch_events: &[String],
    on_written: impl FnOnce(&Summary),
) -> anyhow::Result<Outcome> {
    command.iter_mut().for_each(|command| plan.prepare_workload(command));
    // The workload is forked first, so that it keeps the caller's handling of signals.
    let mut workload = command.map(Workload::hold).transpose()?;
    let interrupts = Interrupts::catch()?;
    let takes_requests = plan.options().output.can_switch() || plan.options().snapshots.is_some();
    let switches = takes_requests.then(interrupts::catch_switches).transpose()?;
    let watch =
        || SwitchEvents::watch(switch_events, plan.options(), workload.as_ref().map(Workload::pid));
    let watcher = (!switch_events.is_empty()).then(watch).transpose()?;
    let mut recorder = open(plan, workload.as_mut())?;
    switches.iter().for_each(|requests| recorder.switch_when_readable(requests.as_fd()));
    let summary = recorder.run(destination, Some(interrupts.as_fd()));
    drop(watcher);
    interrupts.stop_catching();
    if let Ok(summary) = &summary {
        on_written(summary);
    }
    let status = end(workload);
    Ok(Outcome::new(summary?.ending, status?, &interrupts))
}

pub(crate) fn open(plan: Plan, workload: Option<&mut Workload>) -> anyhow::Result<Recorder<'_>> {
    Ok(Recorder::open(plan, workload)?)
}

/// Asks a workload that still runs to end, and waits for it.
pub(crate) fn end(workload: Option<Workload>) -> io::Result<Option<ExitStatus>> {
    let status = workload.map(|mut workload| {
        workload.terminate();
        workload.wait()
    });
    status.transpose()
}

impl Outcome {
    pub(crate) fn new(ending: Ending, status: Option<ExitStatus>, interrupts: &Interrupts) -> Self {
        match (ending, status) {
            (Ending::Stopped, _) => Self::Interrupted { signal: interrupts.caught() },
            (Ending::WorkloadEnded, Some(status)) => Self::WorkloadEnded(status),
            _ => Self::TargetsEnded,
        }
    }

    /// Ends as perf does: by the signal that interrupted us, or as the workload did.
    pub(crate) fn pass_on(self) -> ExitCode {
        match self {
            Self::Interrupted { signal } => interrupts::end_by(signal),
            Self::WorkloadEnded(status) => match status.signal() {
                Some(signal) => interrupts::end_by(signal),
                None => ExitCode::from(status.code().unwrap_or(1) as u8),
            },
            Self::TargetsEnded => ExitCode::SUCCESS,
        }
    }

    /// The same for a view, whose recording is meant to be ended by Ctrl-C.
    pub(crate) fn status_of_view(self) -> ExitCode {
        match self {
            Self::Interrupted { .. } => ExitCode::SUCCESS,
            outcome => outcome.pass_on(),
        }
    }
}
