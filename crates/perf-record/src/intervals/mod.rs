//! An endless recording, as short ones in memory that can each be read alone.
//!
//! An interval begins with what its samples need of earlier records: their processes, mappings and
//! cgroups. After each one the recorder forgets what has ended, so its memory follows what is running.

mod cgroups;
mod cutter;

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use perf_session::{RecordSource, Session};
use perfdata_format::{Block, Container, Metadata};

pub(crate) use self::cutter::Cutter;

/// How to cut a recording into intervals.
#[derive(Clone, Debug)]
pub struct IntervalOptions {
    /// One ends sooner if its records would take much memory.
    pub length: Duration,
    /// The threads that unwind. The default is one for each CPU.
    pub jobs: Option<NonZeroUsize>,
    /// Where to look for names.
    pub symbols: symbolizer::Options,
}

/// The records of some seconds.
pub struct Interval {
    /// How many samples it has.
    pub samples: u64,
    /// The recorded processes that were alive at its end.
    pub processes: Vec<u32>,
    /// Whether only a new recorder can put something right: it has lost records of mappings, or it
    /// has met more functions of runtimes than it should keep.
    pub is_worn: bool,
    records: IntervalRecords,
    symbols: Arc<symbolizer::Options>,
}

#[derive(Clone)]
struct IntervalRecords {
    metadata: Metadata,
    container: Container,
    unread: Option<Block>,
}

impl Interval {
    /// A session that shares the recorder's open files and symbols. The files of processes that
    /// have ended are closed some time after the interval is dropped.
    pub fn session(
        &self,
        mut options: perf_session::Options,
    ) -> Result<Session, perf_session::Error> {
        options.symbols = symbolizer::Options::clone(&self.symbols);
        Session::new(self.records.clone(), options)
    }
}

impl RecordSource for IntervalRecords {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn container(&self) -> &Container {
        &self.container
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        Ok(self.unread.take())
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interval").field("samples", &self.samples).finish_non_exhaustive()
    }
}
