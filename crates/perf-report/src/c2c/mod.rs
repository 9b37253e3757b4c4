//! Finds the cache lines that CPUs take from each other, as `perf c2c report` does.
//!
//! The workers name each sampled access, and the commit step adds it to a row of its cache line.
//! Counts are worked out from the rows' data sources only when they are written.

mod call_paths;
mod columns;
mod data_source;
mod line_table;
mod options;
mod pareto;
mod tally;
mod topology;
mod totals;
mod worker;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::Arc;

use perf_session::{Error, Recording, Session, Summary};

use self::data_source::Counts;
pub use self::options::{Coalesce, Contention, NodeDetail, SharingOptions};
use self::tally::{Line, Tally};
use self::topology::Topology;
use self::worker::{Batch, Namer};

/// A line with less of all the contended loads is left out, unless all are asked for.
const LEAST_SHARE: f64 = 0.001;

/// The sampled memory accesses of a recording, by cache line.
#[derive(Debug)]
pub struct SharingReport {
    recording: Arc<Recording>,
    options: SharingOptions,
    contention: Contention,
    topology: Topology,
    all_lines: Counts,
    /// Of the lines with contention of any kind, shown or not.
    shared_lines: Counts,
    shared_line_count: u64,
    /// The most contended first.
    shown_lines: Vec<Line>,
}

impl SharingReport {
    /// Reads all of a session.
    pub fn collect(session: Session, options: &SharingOptions) -> Result<(Self, Summary), Error> {
        let recording = Arc::clone(session.recording());
        let topology = Topology::new(&recording.metadata.features);
        let line_size = topology.line_size << u32::from(options.double_lines);
        let mut tally = Tally::new(&options.coalesce, &topology);
        let commit = |batch: &mut Batch| {
            tally.add_batch(batch);
            Ok(())
        };
        let (summary, _) = session.run(|| Namer::new(options, line_size), commit)?;
        let lines = tally.into_lines();
        let mut report = Self {
            contention: options.contention.unwrap_or_else(|| Contention::usual_in(&recording)),
            recording,
            options: options.clone(),
            topology,
            all_lines: Counts::default(),
            shared_lines: Counts::default(),
            shared_line_count: 0,
            shown_lines: Vec::new(),
        };
        report.rank(lines);
        Ok((report, summary))
    }

    fn rank(&mut self, mut lines: Vec<Line>) {
        self.all_lines = lines.iter().flat_map(Line::accesses).collect();
        let shared = || lines.iter().filter(|line| line.counts().is_shared());
        self.shared_lines = shared().flat_map(Line::accesses).collect();
        self.shared_line_count = shared().count() as u64;

        let contended = |line: &Line| self.contention.of(&line.counts());
        let total = self.contention.of(&self.all_lines).max(1) as f64;
        if !self.options.shows_all {
            lines.retain(|line| contended(line) as f64 / total >= LEAST_SHARE);
        }
        lines.sort_by_cached_key(|line| (Reverse(contended(line)), line.id));
        self.shown_lines = lines;
    }

    /// Writes the totals, then the table of cache lines, and then who accessed which part of each.
    pub fn write_text(&self, mut out: impl Write) -> io::Result<()> {
        self.write_totals(&mut out)?;
        writeln!(out)?;
        line_table::write(self, &mut out)?;
        writeln!(out)?;
        pareto::write(self, &mut out)
    }

    /// Writes only the totals.
    pub fn write_totals(&self, mut out: impl Write) -> io::Result<()> {
        totals::write(self, &mut out)
    }
}
