//! Recordings as a folder of Parquet files, which DuckDB, Polars, pandas and Spark read as they are.
//!
//! ```no_run
//! use perf_session::Session;
//! use perf_tables::{DataSet, Options};
//!
//! let mut options = Options::default();
//! options.labels.insert("version".into(), "1.4".into());
//! let session = Session::open("perf.data", perf_session::Options::default())?;
//! let addition = DataSet::open_or_create("profiles".as_ref())?.add(session, &options)?;
//! println!("{} is new: {}", addition.recording_id, addition.summary.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A data set has three tables: samples, their stacks, and the recordings. Any number of processes
//! may add to one at once. `docs/datasets.md` has the columns.
//!
//! [`Inputs`] reads one back, as a session that every view takes:
//!
//! ```no_run
//! use perf_tables::{Filter, Inputs};
//!
//! let mut filter = Filter::default();
//! filter.labels.push(("version".into(), "1.4".into()));
//! let session = Inputs::open(&["profiles"], &filter, Default::default())?.session()?;
//! let options = perf_export::Options::new(perf_export::Format::Folded);
//! perf_export::export(session, &options, std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod background_file;
mod checksum;
mod columns;
mod data_set;
mod error;
mod event_summary;
mod exporter;
mod identity;
mod parquet_file;
mod place;
mod read;
mod rolling;
mod stream;
mod tables;

use std::collections::BTreeMap;

use perf_session::Summary;

pub use self::data_set::DataSet;
pub use self::error::Error;
pub use self::read::{Filter, Inputs, TimeSpec};
#[doc(hidden)]
pub use self::rolling::{IntervalRun, NoReaders, RollingDataSet};
#[doc(hidden)]
pub use self::stream::{RowStream, Rows, Wanted};

/// The version of the layout and the columns. A column may be added without a new one.
const VERSION: u64 = 1;

/// What to store of a recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The recording's labels, such as its service and version.
    pub labels: BTreeMap<String, String>,
    /// Gives inlined functions no frames of their own, and reads no source lines.
    pub no_inline: bool,
}

/// What came of adding a recording.
#[derive(Debug)]
#[non_exhaustive]
pub struct Addition {
    /// Its ID, which is empty if no sample was selected. Nothing is added then.
    pub recording_id: String,
    /// `None` if the data set had the recording already, and so is unchanged.
    pub summary: Option<Summary>,
}
