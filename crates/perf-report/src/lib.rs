//! Adds up the samples of a recording, and shows the sums: a [`Report`] as text, JSON or a
//! [`Browser`], a running session as [`Top`], the [`Diff`] of two profiles, and annotated code.
//!
//! The caller opens a [`Session`](perf_session::Session), which orders and filters the samples,
//! and supplies somewhere to write.
//!
//! ```
//! use perf_report::{Options, Report, SortKey};
//! use perf_session::Session;
//! # use perfdata_format::{Attr, Event, Metadata, Reader, Record, Sample, SampleType, Writer};
//! # let mut attr = Attr::default();
//! # attr.sample_type = SampleType::CPU | SampleType::PERIOD;
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", attr, vec![]));
//! # let mut writer = Writer::pipe(Vec::new(), metadata)?;
//! # for (cpu, period) in [(0, 100), (1, 300)] {
//! #     let mut sample = Sample::default();
//! #     (sample.cpu, sample.period) = (Some(cpu), Some(period));
//! #     writer.write_record(&Record::Sample(sample))?;
//! # }
//! # let reader = Reader::from_stream(std::io::Cursor::new(writer.finish()?))?;
//!
//! // For a file, use `Session::open("perf.data", ...)`.
//! let session = Session::new(reader, perf_session::Options::default())?;
//! let mut options = Options::default();
//! options.sort_keys = vec![SortKey::Cpu];
//! options.quiet = true;
//!
//! let mut text = Vec::new();
//! let (report, _summary) = Report::collect(session, &options)?;
//! report.write_text(&mut text)?;
//! assert_eq!(text, b"    75.00%  001\n    25.00%  000\n\n\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotate;
mod browser;
mod build_ids;
mod c2c;
mod diff;
mod health;
mod model;
mod options;
mod report;
mod statistics;
mod tasks;
mod top;
mod top_loop;

#[doc(hidden)]
pub use annotate::hot_listings;
pub use annotate::{
    AnnotateError, AnnotateOptions, NoCode, PercentType, Syntax, write_annotations,
};
pub use browser::{Browser, browse_annotations};
#[doc(hidden)]
pub use build_ids::list_build_ids;
pub use build_ids::write_build_ids;
pub use c2c::{Coalesce, Contention, NodeDetail, SharingOptions, SharingReport};
pub use diff::{
    BlockProfile, BlockTableOptions, Change, Computation, Diff, DiffError, DiffKey, DiffOptions,
    Verdict,
};
pub use health::{HealthFormat, write_health};
pub use model::{Fields, FunctionPattern, InvalidFunctionPattern, SortKey, UnknownSortKey};
pub use options::{CallGraph, Options, Unanswerable, UnknownCallGraph, View};
pub use report::Report;
pub use statistics::{
    write_counts, write_counts_with_zeros, write_statistics, write_statistics_with_zeros,
};
pub use tasks::{TaskDetail, write_tasks};
pub use top::Top;
pub use top_loop::RefreshOptions;
