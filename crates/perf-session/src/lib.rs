//! A perf recording as a time-ordered stream of samples, with their stacks and names.
//!
//! ```
//! use perf_session::{BatchOptions, Options, Session};
//! # use perfdata_format::{Attr, Comm, Event, Metadata, Record, Sample, SampleType, Writer};
//! # let mut attr = Attr::default();
//! # attr.sample_type = SampleType::TID | SampleType::PERIOD;
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", attr, vec![]));
//! # let file = tempfile::NamedTempFile::new()?;
//! # let path = file.path();
//! # let mut writer = Writer::file(file.as_file(), metadata)?;
//! # writer.write_record(&Record::Comm(Comm { pid: 0, tid: 0, comm: b"make", is_exec: true }))?;
//! # let mut sample = Sample::default();
//! # sample.period = Some(1000);
//! # writer.write_record(&Record::Sample(sample))?;
//! # writer.finish()?;
//!
//! let mut lines = Vec::new();
//! for batch in Session::open(path, Options::default())?.batches(BatchOptions::default()) {
//!     for sample in batch?.samples() {
//!         let function = sample.stack.frames[0].function.as_deref().unwrap_or(b"?");
//!         let (comm, function) = (sample.comm.escape_ascii(), function.escape_ascii());
//!         lines.push(format!("{comm} spent {} {} in {function}", sample.period, sample.event.name));
//!     }
//! }
//! assert_eq!(lines, ["make spent 1000 cycles in ?"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Session`] orders the records, follows threads and their mappings, and applies the filters. It
//! unwinds and names on every CPU, and gives the same result for any number of them. Leaving the loop
//! stops that work. Samples share their [`Stack`]s, so memory follows the number of distinct ones, and
//! a tracepoint's or probe's fields are typed values: see [`BatchSample::fields`].
//!
//! | to | use |
//! |---|---|
//! | look at each sample, in order | [`Session::batches`] |
//! | pair events with later ones, without a thread of your own | an [`Analysis`] |
//! | add samples up by stack | [`Profile::collect`] |
//! | merge in samples that are not on disk | [`Session::add_source`] |
//! | do your own work for each sample on every CPU | a [`Worker`] |
//!
//! Formatting is left to the views, such as `perf-script` and `perf-report`, and making recordings to
//! `perf-record`.
//!
//! The cargo features `archive`, `debuginfod`, `dlfilter` and `intel-pt` are on by default. With none,
//! it depends on no HTTP client, TLS, tar, disassembler, dynamic loader or tracefs. The API stays,
//! and a call that needs a missing feature fails.

#![cfg_attr(not(feature = "dlfilter"), allow(dead_code, reason = "native filters use it"))]

mod any_record;
mod archive;
mod batch;
mod bpf_messages;
mod depth_limit;
#[cfg_attr(not(feature = "dlfilter"), path = "dlfilter/absent.rs")]
mod dlfilter;
mod error;
mod event_choice;
mod event_switch;
mod frame_cache;
mod frames;
mod health;
mod machine;
mod numbered;
mod ordered;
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
mod stored;
mod summary;
mod text;
mod time_ranges;
mod trace;
mod unwinding;
mod waker;
mod weights;

#[doc(hidden)]
pub use any_record::AnyRecord;
#[cfg(feature = "archive")]
#[doc(hidden)]
pub use archive::TemporaryFolder;
pub use archive::{ArchiveContents, write_archive};
#[doc(hidden)]
pub use bpf_messages::store_message_layouts;
pub use error::Error;
#[doc(hidden)]
pub use event_switch::{EventSwitch, SwitchNames};
#[doc(hidden)]
pub use frame_cache::FrameCache;
pub use frames::cut_marker;
#[doc(hidden)]
pub use frames::cut_reason;
pub use hardware_trace::{BranchFlags, ExactCount, Period, TraceDetails, TraceOptions};
#[doc(hidden)]
pub use hardware_trace::{SYNTHESIZED, SynthesizedEvent, TraceError};
pub use health::BusyChildren;
pub use health::{CutCause, CutStacks, Finding, Health, Scrutiny, UnknownCause, UnknownFrames};
pub use machine::Dso;
pub use ordered::{
    Analysis, Batch, BatchItem, BatchOptions, BatchSample, Batches, Stack, StackFrame,
};
pub use pipeline::Worker;
#[doc(hidden)]
pub use profile::MomentSpool;
#[doc(hidden)]
pub use profile::{
    Aspect, AspectValue, BranchCounts, BranchKinds, BranchSums, CodeListing, CodeRow, TraceField,
    Unit,
};
pub use profile::{
    CodeKind, Entry, Function, FunctionId, LiveProfile, Moment, Place, PlaceId, Profile,
    ProfileOptions, SourceLine, Thread, ThreadCounts, ThreadId, Weight,
};
pub use progress::Progress;
pub use recording::{Event, Recording, Wait};
#[doc(hidden)]
pub use resolved_frame::{ResolvedFrame, SourceDetail};
#[doc(hidden)]
pub use sample::KernelCode;
pub use sample::{Frame, FrameKey, Location, Sample, SideRecord};
pub use selection::{Criterion, Dlfilter, Selection};
pub use sequencer::ProcessSnapshot;
pub use session::{Options, Session};
pub use source::RecordSource;
#[doc(hidden)]
pub use stored::{Stored, StoredChain, StoredCode, StoredFrame};
pub use summary::{EventSummary, Summary};
pub use symbolizer::{Architecture, BuildId, SourceFrame, StackEnd, Symbol};
#[doc(hidden)]
pub use text::page_size_text;
pub use text::{printable, printable_text};
pub use time_ranges::{TimeRanges, TimeRangesError};
pub use tracepoint_format::{FieldArray, FieldValue};
#[doc(hidden)]
pub use unwinding::RuntimeUnwinder;
pub use waker::Waker;
#[doc(hidden)]
pub use waker::{WaitEnd, WakeCause, WakeUp, WakerStack};
pub use weights::WeightError;
#[doc(hidden)]
pub use weights::check_weight_field;
