//! A report of a session that is still running.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use perf_session::{Error, LiveProfile, Profile, Session, Summary, Weight, printable_text};

use crate::model::sum_of_field;
use crate::report::{TextTable, event_groups};
use crate::{Options, SortKey};

/// The recent samples of a live session. One thread [follows](Self::follow) it, and another shows
/// it at intervals, as text or in a [`Browser`](crate::Browser).
#[derive(Debug)]
pub struct Top {
    live: LiveProfile,
    pub(crate) options: Options,
    keeps_history: bool,
    has_ended: AtomicBool,
}

impl Top {
    /// With `keeps_history`, each showing forgets an eighth of the samples, and not all of them.
    /// Rows are told apart by file and function, unless the options say otherwise.
    pub fn new(session: &Session, options: &Options, keeps_history: bool) -> Self {
        let options = options.settled_for(session.recording(), Some(SortKey::Comm));
        let live = LiveProfile::new(session, &options.profile_options(session.recording()));
        Self { live, options, keeps_history, has_ended: AtomicBool::new(false) }
    }

    /// Adds the samples of the session that it was made for, until that ends.
    pub fn follow(&self, session: Session) -> Result<Summary, Error> {
        let outcome = self.live.follow(session);
        self.has_ended.store(true, Ordering::Release);
        outcome
    }

    /// Whether [`follow`](Self::follow) has returned.
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Acquire)
    }

    /// Writes the first `rows` rows for each event, as they are now.
    pub fn write_text(&self, rows: usize, mut out: impl Write) -> io::Result<()> {
        let (profile, options) = (self.take_snapshot(), &self.options);
        let groups = event_groups(&profile, options);
        if groups.is_empty() && !options.quiet {
            writeln!(out, "\n   PerfTop: no samples  lost: {}", self.lost())?;
        }
        for events in groups {
            let table = TextTable::new(&profile, events, options, &[]);
            if !options.quiet {
                let names: Vec<_> = events.iter().map(|event| event.name.as_str()).collect();
                let names = printable_text(names.join(", ").as_bytes());
                let Weight { samples, period } = table.total();
                let sum = sum_of_field(events).map(|sum| format!("  {sum}: {period}"));
                let (lost, sum) = (self.lost(), sum.unwrap_or_default());
                writeln!(out, "\n   PerfTop: {samples} samples  lost: {lost} [{names}]{sum}")?;
                writeln!(out, "{}\n", "-".repeat(79))?;
            }
            table.write_rows(rows, &mut out)?;
        }
        out.flush()
    }

    /// Each snapshot ages the samples.
    pub(crate) fn take_snapshot(&self) -> Profile {
        let mut profile = self.live.snapshot();
        self.options.finish(&mut profile);
        if self.keeps_history {
            self.live.fade()
        } else {
            self.live.clear()
        }
        profile
    }

    pub(crate) fn lost(&self) -> u64 {
        self.live.lost()
    }
}
