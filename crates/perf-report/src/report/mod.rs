//! The report: each function's, thread's or file's share of the samples, with its stacks.

mod blocks;
mod branch_notes;
mod columns;
mod hierarchy;
mod json;
mod measure_column;
mod tables;
mod text;
mod text_table;
mod thread_counts;
mod trees;
mod widths;

use std::io::{self, Write};

use perf_session::{Error, Profile, Selection, Session, Summary};
use perfdata_format::RecordKind;

pub(crate) use self::blocks::prepare as prepare_blocks;
pub(crate) use self::columns::Columns;
pub(crate) use self::tables::{event_groups, shown_rows, table_of};
pub(crate) use self::text_table::TextTable;
use crate::Options;

/// A recording's sums, ready to be shown.
#[derive(Debug)]
pub struct Report {
    pub(crate) profile: Profile,
    pub(crate) options: Options,
    selection: Selection,
    /// As perf counts them: only those that the recorder summed up for each event as it ended.
    lost_samples: u64,
    /// All that were lost.
    lost: u64,
}

impl Report {
    /// Reads all of a session's samples.
    pub fn collect(mut session: Session, options: &Options) -> Result<(Self, Summary), Error> {
        let options = options.settled_for(session.recording(), None);
        let profile_options = options.profile_options(session.recording());
        let selection = session.options_mut().selection.clone();
        let (mut profile, summary) = Profile::collect(session, &profile_options)?;
        options.finish(&mut profile);
        if options.layout.shows_latency()
            && summary.record_counts().contains_key(&RecordKind::SWITCH_CPU_WIDE)
        {
            log::warn!(
                "whole CPUs were recorded, so latencies equal overheads; record a workload, without -a or -C"
            );
        }
        let lost = summary.events.iter().map(|event| event.lost_samples);
        let lost_samples = lost.fold(0, u64::saturating_add);
        Ok((Self { profile, options, selection, lost_samples, lost: summary.health.lost }, summary))
    }

    /// Whether no sample was selected.
    pub fn is_empty(&self) -> bool {
        self.profile.entries.is_empty()
    }

    /// Writes a table for each event or group that has samples, as `perf report --stdio` does. It
    /// makes many small writes, so `out` should have a buffer.
    pub fn write_text(&self, mut out: impl Write) -> io::Result<()> {
        text::write(self, &mut out)?;
        if self.options.thread_counts {
            thread_counts::write(&self.profile, self.options.thread_counts_by_event, &mut out)?;
        }
        out.flush()
    }

    /// Writes one object, with the rows of each event that has samples.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        json::write(self, &mut out)?;
        out.flush()
    }
}
