//! A perf recording as a time-ordered stream of samples whose addresses can be named.
//!
//! A [`Session`] orders the records, follows threads and their mappings, applies the built-in
//! filters, and shares the samples out among [`Worker`]s, one on each CPU. A view supplies the
//! workers, and a commit step that gets their output in order. Formatting is left to the views,
//! such as `perf-script` and `perf-report`, and making recordings to `perf-record`.
//!
//! ```
//! use perf_session::{Options, Sample, Session, Worker};
//! # use perfdata_format::{Attr, Comm, Event, Metadata, Reader, Record, SampleType, Writer};
//! # let mut attr = Attr::default();
//! # attr.sample_type = SampleType::TID;
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", attr, vec![]));
//! # let mut writer = Writer::pipe(Vec::new(), metadata)?;
//! # writer.write_record(&Record::Comm(Comm { pid: 0, tid: 0, comm: b"make", is_exec: true }))?;
//! # writer.write_record(&Record::Sample(Default::default()))?;
//! # let reader = Reader::from_stream(std::io::Cursor::new(writer.finish()?))?;
//!
//! struct Lines;
//!
//! impl Worker for Lines {
//!     type Output = Vec<String>;
//!
//!     fn sample(&mut self, sample: &Sample<'_>, lines: &mut Vec<String>) {
//!         let symbol = sample.locate(sample.ip()).and_then(|location| location.symbol());
//!         let function = symbol.map_or(b"?".as_slice(), |symbol| symbol.name);
//!         lines.push(format!("{} in {}", sample.comm().escape_ascii(), function.escape_ascii()));
//!     }
//! }
//!
//! // For a file, use `Session::open("perf.data", options)`.
//! let session = Session::new(reader, Options::default())?;
//! let mut all = Vec::new();
//! session.run(|| Lines, |lines| Ok(all.append(lines)))?;
//! assert_eq!(all, ["make in ?"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod batch;
mod depth_limit;
mod dlfilter;
mod error;
mod event_choice;
mod frame_cache;
mod frames;
mod health;
mod machine;
mod pipeline;
mod profile;
mod progress;
mod recording;
mod resolved_frame;
mod sample;
mod selection;
mod sequencer;
mod session;
mod source;
mod summary;
mod text;
mod time_ranges;
mod unwinding;
mod waker;

pub use archive::{ArchiveContents, write_archive};
pub use dlfilter::Dlfilter;
pub use error::Error;
#[doc(hidden)]
pub use frame_cache::FrameCache;
pub use frames::cut_marker;
pub use health::BusyChildren;
pub use health::{CutCause, CutStacks, Finding, Health, Scrutiny, UnknownCause, UnknownFrames};
pub use machine::Dso;
pub use pipeline::Worker;
pub use profile::{
    CodeKind, Entry, Function, FunctionId, LiveProfile, Moment, Place, PlaceId, Profile,
    ProfileOptions, SourceLine, Thread, ThreadId, Weight,
};
pub use progress::Progress;
pub use recording::{Event, Recording, Wait};
#[doc(hidden)]
pub use resolved_frame::{ResolvedFrame, SourceDetail};
pub use sample::{Frame, FrameKey, Location, Sample, SideRecord};
pub use selection::{Criterion, Selection};
pub use session::{Options, Session};
pub use source::RecordSource;
pub use summary::{EventSummary, Summary};
pub use symbolizer::{BuildId, SourceFrame, StackEnd, Symbol};
pub use text::{printable, printable_text};
pub use time_ranges::{TimeRanges, TimeRangesError};
pub use waker::Waker;
