//! `perf-cli record`.

mod buffer_sizes;
mod caching;
mod flags;
mod health;
mod kernel_folder;
mod tuning;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use event_spec::EventList;
pub(crate) use flags::Flags;
use perf_events::Host;
use perf_record::{Destination, Ending, Options, Plan, Summary};
pub(super) use tuning::set_priority;

use crate::global_flags::GlobalFlags;
use crate::recording::Outcome;
use crate::{messages, recording};

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        self.run_with(global, Plan::DEFAULT_EVENT, |_, _| Ok(()))
    }

    /// Records for a command with events and options of its own, which `adjust` adds to the user's.
    /// `default_event` is for when `-e` is not given, and may be empty.
    pub(super) fn run_with(
        self,
        global: &GlobalFlags,
        default_event: &str,
        adjust: impl FnOnce(&mut EventList, &mut Options) -> anyhow::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, self.quiet);
        let host = Host::detect()?;
        let mut options = self.options(&host, global);
        let mut events = self.events.resolve(default_event)?;
        adjust(&mut events, &mut options)?;
        if let Some(uid) = self.uid {
            keep_user(&mut events, uid)?;
        }
        let plan = Plan::new(events, options, host)?;
        if self.dry_run {
            write!(io::stdout(), "{plan}")?;
            return Ok(ExitCode::SUCCESS);
        }
        let debug_files = self.caching.prepare(global)?;
        set_priority(self.tuning.realtime)?;
        let folder = self.kcore.then(|| self.output.as_deref().unwrap_or("perf.data".as_ref()));
        let output = folder.map(kernel_folder::prepare).transpose()?.or(self.output);
        let destination = destination_of(output.as_deref());
        let downloads = match (debug_files, &destination) {
            (Some(debug_files), Destination::File(path)) => Some((debug_files, path)),
            (Some(_), _) => anyhow::bail!("--debuginfod reads the recording; name a file with -o"),
            (None, _) => None,
        };
        let outcome =
            record(plan, &destination, &self.workload, &self.switch_output_event, global)?;
        if let Some((debug_files, path)) = downloads
            && let Err(error) = debug_files.fetch(path)
        {
            log::warn!("the debug files are not in the cache: {error:#}");
        }
        Ok(outcome.pass_on())
    }
}

/// The kernel has a filter by user only for the events that are no tracepoints.
pub(super) fn keep_user(events: &mut EventList, uid: u32) -> anyhow::Result<()> {
    let mut all = events.groups().iter().flat_map(|group| &group.events);
    anyhow::ensure!(
        events.objects().is_empty() && all.all(|event| event.tracepoint.is_none()),
        "--uid cannot choose the hits of tracepoints, probes or eBPF objects; for the user's \
         running processes, give -p $(pgrep -d, -u {uid}) in its place"
    );
    Ok(events.filter_all(&format!("uid == {uid}"))?)
}

/// Records into `output`, says how that went, and gives the status to exit with.
pub(super) fn run_plan(
    plan: Plan,
    output: Option<&Path>,
    workload: &[OsString],
    switch_events: &[String],
    global: &GlobalFlags,
) -> anyhow::Result<ExitCode> {
    Ok(record(plan, &destination_of(output), workload, switch_events, global)?.pass_on())
}

fn destination_of(output: Option<&Path>) -> Destination {
    match output {
        Some(path) if path.as_os_str() == "-" => Destination::StandardOutput,
        Some(path) => Destination::File(path.to_owned()),
        None => Destination::by_default(),
    }
}

fn record(
    plan: Plan,
    destination: &Destination,
    workload: &[OsString],
    switch_events: &[String],
    global: &GlobalFlags,
) -> anyhow::Result<Outcome> {
    let command = recording::command(workload, *destination == Destination::StandardOutput);
    let options = plan.options().clone();
    let has_trace = plan.events().any(|event| event.trace_kind().is_some());
    recording::record_switching(plan, command, destination, switch_events, |summary| {
        report(summary, destination, &options, has_trace);
        health::note(summary, destination, global);
    })
}

/// The bracketed lines are perf's, word for word, as scripts look for them.
fn report(summary: &Summary, destination: &Destination, options: &Options, has_trace: bool) {
    let megabytes = |bytes| bytes as f64 / f64::from(1 << 20);
    let (read, written) = (megabytes(summary.bytes_read), megabytes(summary.bytes_written));
    if summary.ending == Ending::SizeReached {
        let size = summary.bytes_written >> 10;
        log::info!("[ perf record: perf size limit reached ({size} KB), stopping session ]");
    }
    let output = &options.output;
    let suffix = if output.stamps_last_file() { ".<timestamp>" } else { "" };
    // Of a flight recorder's samples, most were never written. A trace's are not counted.
    let samples = if output.overwrite || has_trace {
        String::new()
    } else {
        format!(" ({} samples)", summary.samples)
    };
    let compression = if options.compression.is_some() && !output.overwrite {
        format!(", compressed (original {read:.3} MB, ratio is {:.3})", read / written)
    } else {
        String::new()
    };
    log::info!("[ perf record: Woken up {} times to write data ]", summary.rounds);
    log::info!(
        "[ perf record: Captured and wrote {written:.3} MB {destination}{suffix}{samples}{compression} ]"
    );
}
