//! `perf-cli trace`.

mod errors;
mod flags;
mod live;
mod user;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use event_spec::{Catalogue, EventList};
use perf_session::Scrutiny;
use perf_trace::syscall::{self, CallSelection, Summary, Trace};
use perfdata_format::AttrFlags;

use self::errors::explain;
pub(crate) use self::flags::Flags;
use self::flags::{RecordFlags, Subcommand};
use crate::event_flags::EventFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::output_file::protect;
use crate::source::program_of;
use crate::standard_streams::standard_output;

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        if let Some(Subcommand::Record(flags)) = self.subcommand {
            return flags.run(global);
        }
        messages::set_verbosity(self.verbose, self.quiet);
        let (mut trace, other_events) = self.trace()?;
        let mut options = perf_session::Options::default();
        options.symbols = self.names.options(global)?;
        let Some(path) = &self.input else { return self.run_live(trace, options) };

        let is_chosen = !other_events.is_empty() || !trace.calls.is_default();
        trace.other_events = is_chosen.then_some(other_events);
        options.scrutiny = Scrutiny::Shown;
        options.selection.pids = self.pid.iter().map(|pid| pid.cast_signed()).collect();
        options.selection.tids = self.tid.iter().map(|tid| tid.cast_signed()).collect();
        let input = InputFlags::new(path, self.force);
        let out = self.open_output(vec![input.file()])?;
        let summary = input.with_session(options, HealthNotes::All, |session| {
            trace.read(session, &out).map_err(explain)
        })?;
        self.write_summary(&summary, &out)?;
        Ok(ExitCode::SUCCESS)
    }

    /// As with perf and strace, the lines go to standard error, and leave the workload its output.
    /// A file is written as the lines come, so that it can be followed.
    fn open_output(&self, mut inputs: Vec<PathBuf>) -> anyhow::Result<File> {
        inputs.extend(self.names.files().chain(program_of(&self.workload)));
        match &self.output {
            _ if self.uses_standard_output() => standard_output(),
            Some(path) => {
                protect(&inputs, path)?;
                File::create(path).with_context(|| format!("cannot write {}", path.display()))
            }
            None => Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
        }
    }

    fn uses_standard_output(&self) -> bool {
        self.output.as_ref().map_or(self.json, |path| path.as_os_str() == "-")
    }

    fn write_summary(&self, summary: &Summary, out: impl Write) -> io::Result<()> {
        match self.summary_options() {
            Some(options) if self.json => summary.write_json(&options, BufWriter::new(out)),
            Some(options) => summary.write_text(&options, BufWriter::new(out)),
            None => Ok(()),
        }
    }

    /// What to show, and the other events that `-e` has besides its calls.
    fn trace(&mut self) -> anyhow::Result<(Trace, Vec<String>)> {
        let (calls, others) = take_calls(&mut self.events)?;
        let mut trace = self.lines.options();
        trace.calls = calls;
        let switches = [&self.switch_on, &self.switch_off];
        let is_switch = |event: &String| switches.iter().any(|name| name.as_ref() == Some(event));
        if self.summary.is_alone()
            && let Some(other) = others.iter().find(|event| !is_switch(event))
        {
            bail!("-s shows only system calls, and {other} is none; use -S for both");
        }
        ensure!(
            !self.summary.is_alone() || !self.lines.has_any(),
            "a summary alone has no lines for those flags to apply to; add -S for both"
        );
        let wants_calls = self.syscalls || self.summary_options().is_some();
        trace.no_calls =
            self.no_syscalls || !others.is_empty() && trace.calls.is_default() && !wants_calls;
        ensure!(
            !self.no_syscalls || trace.calls.is_default(),
            "-e names system calls, so leave out --no-syscalls"
        );
        ensure!(
            !self.no_syscalls
                || self.input.is_some()
                || !others.is_empty()
                || self.pf.is_some()
                || self.summary.sched,
            "--no-syscalls leaves nothing to trace; add -F all for page faults, or events with -e"
        );
        ensure!(
            !trace.no_calls || trace.longer_than.is_none() && !trace.only_failures,
            "--duration and --failure choose among system calls; name some with -e, or add --syscalls"
        );
        trace.no_lines = self.summary.is_alone();
        trace.json = self.json;
        trace.cpus.clone_from(&self.cpu);
        trace.switch_on.clone_from(&self.switch_on);
        trace.switch_off.clone_from(&self.switch_off);
        trace.show_switches = self.show_on_off_events;
        trace.sum_run_times = self.summary.sched;
        trace.hidden_processes.clone_from(&self.filter_pids);
        Ok((trace, others))
    }
}

impl RecordFlags {
    fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        let (calls, _) = take_calls(&mut self.record.events)?;
        let limit = Some(self.string_limit.unwrap_or_default());
        self.record.run_with(global, "", |events, options| {
            ensure!(options.cpus.is_none(), "a call can move between CPUs, so leave out -C");
            ensure!(
                !options.no_samples && !options.event_flags.contains(AttrFlags::EXCLUDE_KERNEL),
                "with -n or --all-user no system call would be recorded, so leave that out"
            );
            syscall::add_events(events, options, &calls, limit).map_err(explain)
        })
    }
}

/// Takes the system calls out of the lists of `-e`, and also gives the names of the other events.
fn take_calls<const TAKES_CGROUPS: bool>(
    events: &mut EventFlags<TAKES_CGROUPS>,
) -> anyhow::Result<(CallSelection, Vec<String>)> {
    let (mut calls, mut others) = (CallSelection::default(), Vec::new());
    let known = EventList::new(Catalogue::of_this_machine());
    events.rewrite_lists(|list| {
        let events = calls.add(list, |word| known.look_up(word).is_ok())?;
        others.extend(events.iter().map(|&event| event.to_owned()));
        Ok(events.join(","))
    })?;
    Ok((calls, others))
}
