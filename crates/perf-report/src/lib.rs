//! Adds up the samples of a recording, and writes the sums as `perf report` does.
//!
//! The caller opens a [`Session`](perf_session::Session), which orders and filters the samples,
//! and supplies somewhere to write.
//!
//! ```
//! use perf_report::{FlatOptions, SortKey};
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
//! let mut options = FlatOptions::default();
//! options.sort_keys = vec![SortKey::Cpu];
//! options.quiet = true;
//!
//! let mut text = Vec::new();
//! perf_report::write_flat(session, &options, &mut text)?;
//! assert_eq!(text, b"    75.00%  001\n    25.00%  000\n\n\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotate;
mod build_ids;
mod flat;
mod health;
#[allow(dead_code, unused_imports, unreachable_pub)]
mod model;
mod statistics;

pub use annotate::{Disassembler, NoCode, Syntax};
pub use build_ids::write_build_ids;
pub use flat::{FlatOptions, SortKey, UnknownSortKey, write_flat};
pub use health::{HealthFormat, write_health};
pub use statistics::write_statistics;
