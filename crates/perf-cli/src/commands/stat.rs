//! `perf-cli stat`.

mod flags;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::Context;
use event_targets::Placement;
pub(crate) use flags::Flags;
use perf_events::{Host, Workload};
use perf_session::BusyChildren;
use perf_stat::RunEvent;

use crate::interrupts::Interrupts;
use crate::messages;
use crate::recording::{self, Outcome};

impl Flags {
    /// Its errors are worded as the recorder's are.
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        self.count().map_err(|error| match error.downcast::<event_targets::Error>() {
            Ok(error) => perf_record::Error::from(error).into(),
            Err(error) => error,
        })
    }

    fn count(&self) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, false);
        let (host, options) = (Host::detect()?, self.options()?);
        let prepare = || {
            let events = self.events(&options)?;
            let placement = Placement::for_counting(events, (&options).into(), host.clone())?;
            let workload = recording::command(&self.workload, false).map(Workload::hold);
            anyhow::Ok((placement, workload.transpose()?))
        };
        // The workload is forked first, so that it keeps the caller's handling of signals.
        let mut first = Some(prepare()?);
        let (mut printer, mut out) = (self.printer(), self.output()?);
        let interrupts = Interrupts::catch()?;
        if self.output.is_some() {
            printer.write_start(&mut out)?;
        }

        let next_run = || first.take().map_or_else(prepare, Ok);
        let measured = self.runs().measure(next_run, Some(interrupts.as_fd()), |event| {
            match event {
                RunEvent::Interval(time, counts) => {
                    printer.write_interval(time, counts, &mut out)?
                }
                RunEvent::Stopping => interrupts.stop_catching(),
                event => self.warn_of(event),
            }
            Ok(())
        })?;
        if self.interval_print.is_none() {
            printer.write_totals(&self.subject(&options), &measured.runs, &mut out)?;
        }
        Ok(Outcome::new(measured.ending.into(), measured.status, &interrupts).pass_on())
    }

    fn warn_of(&self, event: RunEvent<'_>) {
        match event {
            RunEvent::BusyChildren(busy) => {
                let children = BusyChildren::new(
                    busy.targets,
                    busy.targets_time,
                    busy.children,
                    busy.children_time,
                );
                log::warn!("{}", children.finding());
            }
            RunEvent::WorkloadEnded(status) => {
                if let Some(signal) = status.signal() {
                    let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
                    log::warn!("{} was ended by {name}", self.workload[0].display());
                }
            }
            _ => {}
        }
    }

    fn output(&self) -> anyhow::Result<Box<dyn Write>> {
        let Some(path) = &self.output else { return Ok(Box::new(io::stderr())) };
        if path.as_os_str() == "-" {
            return Ok(Box::new(io::stderr()));
        }
        let mut options = OpenOptions::new();
        options.create(true).write(true).append(self.append).truncate(!self.append);
        Ok(Box::new(
            options.open(path).with_context(|| format!("cannot write {}", path.display()))?,
        ))
    }
}
