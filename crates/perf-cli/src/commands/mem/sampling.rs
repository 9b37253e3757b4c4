//! What `mem record` and `c2c record` share: choosing the memory events, and calling `record`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::{Args, ValueEnum};
use event_spec::{Catalogue, MemoryEvent};
use perf_events::CpuList;

use crate::global_flags::GlobalFlags;
use crate::messages;
use crate::passed_on::{FOR_RECORD, RunSubcommand};

/// What AMD's filter of latencies takes, besides 0 for none.
const AMD_LATENCIES: RangeInclusive<u32> = 128..=2048;

#[derive(Debug, Args)]
pub(crate) struct SamplingFlags {
    /// The memory events to sample; `-e list` shows this machine's [default: all]
    #[arg(short, long = "event", value_name = "EVENT,...", value_delimiter = ',')]
    events: Vec<String>,
    /// Flags of `record`, and then the program to run. After --, a letter has the meaning that `record` gives it
    #[arg(id = FOR_RECORD, value_name = "RECORD FLAGS AND COMMAND")]
    for_record: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Operation {
    Load,
    Store,
}

/// The flags that the two commands spell differently.
pub(crate) struct Request<'a> {
    /// Empty for all.
    pub(crate) operations: &'a [Operation],
    pub(crate) least_latency: Option<u32>,
    pub(crate) cpus: Option<CpuList>,
    pub(crate) verbose: u8,
    /// Flags of `record`, and whether to give each.
    pub(crate) switches: &'a [(&'a str, bool)],
}

impl SamplingFlags {
    pub(crate) fn record(
        self,
        request: &Request<'_>,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(request.verbose, false);
        let available = available_events(request.least_latency)?;
        if self.events.iter().any(|name| name == "list") {
            list(&available, request.verbose > 0)?;
            return Ok(ExitCode::SUCCESS);
        }
        let events = self.choose(available, request.operations)?;
        check_latency(&events, request.least_latency)?;

        let given = request.switches.iter().filter(|(_, is_given)| *is_given);
        let mut words = vec!["record".to_owned(), "-W".into(), "-d".into()];
        words.extend(given.map(|(flag, _)| (*flag).to_owned()));
        words.extend(request.cpus.iter().map(|cpus| format!("--cpu={cpus}")));
        words.extend((0..request.verbose).map(|_| "-v".into()));
        words.extend(events.into_iter().flat_map(|event| ["-e".into(), event.text]));
        let words: Vec<_> = words.into_iter().map(OsString::from).chain(self.for_record).collect();
        log::debug!("calling: {}", words.join(" ".as_ref()).display());
        run_subcommand(words, global)
    }

    /// As in perf, a part of a name will do.
    fn choose(
        &self,
        mut events: Vec<MemoryEvent>,
        operations: &[Operation],
    ) -> anyhow::Result<Vec<MemoryEvent>> {
        for name in &self.events {
            ensure!(
                events.iter().any(|event| event.name.contains(name)),
                "this machine has no memory event `{name}`. `-e list` shows those that it has, and \
                 `-- -e {name}` adds any other event"
            );
        }
        if !self.events.is_empty() {
            if !operations.is_empty() {
                log::warn!("-e overrides -t");
            }
            events.retain(|event| self.events.iter().any(|name| event.name.contains(name)));
        } else if !operations.is_empty() {
            events.retain(|event| {
                (!event.has_loads || operations.contains(&Operation::Load))
                    && (!event.has_stores || operations.contains(&Operation::Store))
            });
            ensure!(!events.is_empty(), "this machine has no event for only those; leave out -t");
        }
        // A CPU has one trace, so on Arm the event for both takes the place of the other two.
        if events.iter().any(|event| event.name == "spe-ldst") {
            events.retain(|event| event.name == "spe-ldst");
        }
        Ok(events)
    }
}

fn available_events(least_latency: Option<u32>) -> anyhow::Result<Vec<MemoryEvent>> {
    let catalogue = Catalogue::of_this_machine();
    let events = catalogue.memory_events(least_latency);
    if !events.is_empty() {
        return Ok(events);
    }
    bail!(
        "this machine has no events that sample loads and stores; most virtual machines hide them. \
         `perf-cli record -d -e page-faults -c 1 -- COMMAND` and `perf-cli script -F +addr` still \
         show who first touches each page"
    )
}

/// perf writes this to standard error.
fn list(events: &[MemoryEvent], is_verbose: bool) -> io::Result<()> {
    let mut lines = Vec::new();
    for MemoryEvent { name, text, .. } in events {
        let line = if is_verbose { format!("{name:13}{text:25}") } else { format!("{name:13}") };
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.iter().try_for_each(|line| writeln!(io::stderr(), "{line}: available"))
}

fn check_latency(events: &[MemoryEvent], least_latency: Option<u32>) -> anyhow::Result<()> {
    let Some(latency) = least_latency else { return Ok(()) };
    let Some(event) = events.iter().find(|event| event.takes_latency) else {
        log::warn!("--ldlat has no effect, as none of these events can choose loads by latency");
        return Ok(());
    };
    let is_amd = event.name == "mem-ldst";
    ensure!(
        !is_amd || latency == 0 || AMD_LATENCIES.contains(&latency),
        "on this machine --ldlat must be from {} to {}",
        AMD_LATENCIES.start(),
        AMD_LATENCIES.end()
    );
    Ok(())
}
