//! `perf-cli stat`.

mod flags;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Context;
pub(crate) use flags::Flags;
use perf_events::{Host, Workload};
use perf_record::{Counting, Ending, Options, Plan, Target};
use perf_stat::{Counts, Meter, Printer};

use crate::interrupts::Interrupts;
use crate::messages;
use crate::recording::{self, Outcome};

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, false);
        let (host, options) = (Host::detect()?, self.options()?);
        let plan =
            || anyhow::Ok(Plan::counting(self.events(&options)?, options.clone(), host.clone())?);
        let hold = || recording::command(&self.workload, false).map(Workload::hold).transpose();
        // The workload is forked first, so that it keeps the caller's handling of signals.
        let mut next = (plan()?, hold()?);
        let mut run = Run {
            flags: &self,
            printer: self.printer(),
            out: self.output()?,
            interrupts: Interrupts::catch()?,
        };
        if self.output.is_some() {
            run.printer.write_start(&mut run.out)?;
        }

        let mut runs = Vec::new();
        let outcome = loop {
            let (counts, outcome) = run.count(next.0, next.1, &options)?;
            let is_whole = !matches!(outcome, Outcome::Interrupted { .. });
            // A run that was cut short would spoil the mean.
            runs.extend((is_whole || runs.is_empty()).then_some(counts));
            if !is_whole || runs.len() == self.repeat {
                break outcome;
            }
            next = (plan()?, hold()?);
        };
        if self.interval_print.is_none() {
            run.printer.write_totals(&self.subject(&options), &runs, &mut run.out)?;
        }
        Ok(outcome.pass_on())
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

struct Run<'f> {
    flags: &'f Flags,
    printer: Printer,
    out: Box<dyn Write>,
    interrupts: Interrupts,
}

impl Run<'_> {
    fn count(
        &mut self,
        plan: Plan,
        mut workload: Option<Workload>,
        options: &Options,
    ) -> anyhow::Result<(Counts, Outcome)> {
        let flags = self.flags;
        let mut counting = Counting::open(plan, workload.as_mut())?;
        let mut meter = Meter::new(&counting, flags.breakdown())?;
        let start = Instant::now();
        counting.start()?;
        let end = flags.timeout.map(|timeout| start + timeout);
        let mut intervals = 0;
        let (ending, mut counts) = loop {
            intervals += 1;
            let tick = flags.interval_print.map(|interval| start + interval * intervals);
            let ending =
                counting.wait(Some(self.interrupts.as_fd()), tick.into_iter().chain(end).min())?;
            let counts = meter.read(&counting)?;
            if tick.is_some() {
                self.printer.write_interval(start.elapsed(), &counts, &mut self.out)?;
            }
            let is_over = end.is_some_and(|end| end <= Instant::now())
                || flags.interval_count == Some(intervals);
            if let Some(ending) = ending.or(is_over.then_some(Ending::Commanded)) {
                break (ending, counts);
            }
        };
        if let Some(children) = counting.busy_children() {
            log::warn!("{}", children.finding());
        }
        drop(counting);
        if ending == Ending::Stopped {
            self.interrupts.stop_catching();
        }
        let status = recording::end(workload)?;
        if options.target == Target::Workload {
            meter.add_workload_time(&mut counts);
        }
        if let Some(signal) =
            status.and_then(|it| it.signal()).filter(|_| ending == Ending::WorkloadEnded)
        {
            let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
            log::warn!("{} was ended by {name}", flags.workload[0].display());
        }
        Ok((counts, Outcome::new(ending, status, &self.interrupts)))
    }
}
