//! `perf-cli evlist`.

use std::io;

use clap::Args;
use perf_script::EventListOptions;
use perfdata_format::Container;

use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Show each event's sampling frequency or period
    #[arg(short = 'F', long)]
    freq: bool,
    /// Show all of each event's settings
    #[arg(short, long)]
    verbose: bool,
    /// Show the events by group
    #[arg(short, long, conflicts_with_all = ["freq", "verbose", "trace_fields"])]
    group: bool,
    /// Show each tracepoint's fields
    #[arg(long)]
    trace_fields: bool,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        messages::set_verbosity(0, self.quiet);
        let mut options = EventListOptions::default();
        options.frequency = self.freq;
        options.settings = self.verbose;
        options.groups = self.group;
        options.trace_fields = self.trace_fields;
        self.input.with_session(perf_session::Options::default(), HealthNotes::All, |session| {
            perf_script::write_event_list(session.recording(), options, io::stdout().lock())?;
            // Only its end shows that no other recording, with other events, follows a pipe.
            if matches!(session.recording().container, Container::Pipe { .. }) {
                session.run(|| (), |()| Ok(()))?;
            }
            Ok(())
        })
    }
}
