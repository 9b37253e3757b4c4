//! Counts, for `stat` and `stat record`.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use event_targets::Placement;
use perf_events::{Host, Workload};
use perf_record::{Destination, Target};
use perf_session::BusyChildren;
use perf_stat::{Counts, CountsWriter, RunEvent, Style};

use super::flags::{Choice, CountFlags};
use crate::interrupts::Interrupts;
use crate::output_file::{ReadableBy, write_file};
use crate::recording::{self, Outcome};

/// The file of `stat record`.
struct Store<'f> {
    file: &'f File,
    is_standard_output: bool,
    /// Made at the first counts, when the events are settled.
    writer: Option<CountsWriter<&'f File>>,
}

impl CountFlags {
    pub(super) fn record(&self) -> anyhow::Result<Outcome> {
        ensure!(self.repeat == 1, "a file holds one run; leave out -r");
        let path = self.output.output.clone().unwrap_or_else(|| match Destination::by_default() {
            Destination::File(path) => path,
            _ => "-".into(),
        });
        let out = self.output.open(None)?;
        write_file(&path, ReadableBy::Owner, &[], |file| {
            let is_standard_output = path.as_os_str() == "-";
            self.measure(out, Some(Store { file, is_standard_output, writer: None }))
        })
    }

    pub(super) fn count(&self) -> anyhow::Result<Outcome> {
        self.measure(self.output.open(self.output.output.as_ref())?, None)
    }

    fn measure(&self, mut out: File, mut store: Option<Store<'_>>) -> anyhow::Result<Outcome> {
        let uses_stdout = store.as_ref().is_some_and(|store| store.is_standard_output);
        let (host, Choice { events, metrics, options }) = (Host::detect()?, self.choose()?);
        let online = &host.online_cpus;
        if let Some(cpus) =
            options.cpus.as_ref().filter(|cpus| cpus.intersection(online).is_empty())
        {
            // Scripts look for perf's first words.
            bail!("No supported events found, as CPU {cpus} is not online; choose from {online}");
        }
        let prepare = |events| {
            let placement = Placement::for_counting(events, (&options).into(), host.clone())?;
            let workload = recording::command(&self.workload, uses_stdout).map(Workload::hold);
            anyhow::Ok((placement, workload.transpose()?))
        };
        let all = || events.groups().iter();
        ensure!(
            store.is_none() || all().all(|group| group.cgroup.is_none()),
            "a file of counts has no place for cgroups; write them with `stat -x, -o FILE`"
        );
        let is_uncore =
            |event: &&event_spec::Event| event.pmu().is_some_and(|pmu| pmu.needs_cpus());
        let uncore = all().flat_map(|group| &group.events).find(is_uncore);
        let mut printer = self.printer(metrics, &out);
        if let Some(event) =
            uncore.filter(|_| options.target != Target::System && printer.style == Style::Text)
        {
            log::warn!("{} counts for whole CPUs only; add -a", event.origin.text);
        }
        // The workload is forked first, so that it keeps the caller's handling of signals.
        let mut first = Some(prepare(events)?);
        let interrupts = Interrupts::catch()?;
        if store.is_none() && self.output.output.is_some() {
            printer.write_start(&mut out)?;
        }

        let next_run = || first.take().map_or_else(|| prepare(self.choose()?.events), Ok);
        let measured = self.runs().measure(next_run, Some(interrupts.as_fd()), |event| {
            match event {
                RunEvent::Interval(time, counts) => {
                    printer.write_interval(time, counts, &mut out)?;
                    store
                        .iter_mut()
                        .try_for_each(|store| store.add(self, &host, Some(time), counts))?;
                }
                RunEvent::Starting => {
                    run_hook("--pre", self.pre.as_ref(), uses_stdout)?;
                    self.sync.then(nix::unistd::sync);
                }
                // The counts are worth having all the same.
                RunEvent::Finished => run_hook("--post", self.post.as_ref(), uses_stdout)
                    .unwrap_or_else(|error| log::warn!("{error:#}")),
                RunEvent::Stopping => interrupts.stop_catching(),
                event => self.warn_of(event),
            }
            Ok(())
        })?;

        let runs = &measured.runs;
        if self.summary && (self.interval_print.is_some() || printer.style != Style::Text) {
            printer.write_summary(runs, !self.no_csv_summary, &mut out)?;
        } else if self.interval_print.is_none() {
            printer.write_totals(&self.subject(&options), runs, &mut out)?;
        }
        printer.write_bottleneck(runs, |event| self.record_command(&options, event), &mut out)?;
        if let Some(mut store) = store {
            if self.interval_print.is_none() {
                store.add(self, &host, None, &runs[0])?;
            }
            store
                .writer
                .map(CountsWriter::finish)
                .transpose()
                .context("cannot store the counts")?;
        }
        Ok(Outcome::new(measured.ending.into(), measured.status, &interrupts))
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
}

impl Store<'_> {
    /// Without the end of an interval, the counts are the totals.
    fn add(
        &mut self,
        flags: &CountFlags,
        host: &Host,
        interval_end: Option<Duration>,
        counts: &Counts,
    ) -> anyhow::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                let is_pipe = self.is_standard_output || !self.file.metadata()?.is_file();
                let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
                let interval = flags.interval_print;
                none.insert(CountsWriter::new(
                    self.file,
                    is_pipe,
                    counts,
                    host,
                    words.collect(),
                    interval,
                )?)
            }
        };
        writer.write_round(interval_end, counts).context("cannot store the counts")
    }
}

fn run_hook(flag: &str, script: Option<&OsString>, uses_stdout: bool) -> anyhow::Result<()> {
    let words = script.map(|script| ["sh".into(), "-c".into(), script.clone()]);
    let Some(mut shell): Option<Command> =
        words.and_then(|words| recording::command(&words, uses_stdout))
    else {
        return Ok(());
    };
    let status = shell.status().with_context(|| format!("cannot run the command of {flag}"))?;
    ensure!(status.success(), "the command of {flag} failed ({status})");
    Ok(())
}
