//! Reads and writes `perf.data`, the recordings of Linux `perf`.
//!
//! [`Reader`] takes what perf 3.2 to 7.3 wrote: files, pipes and `--threads` folders, in either
//! byte order, compressed or not. Records borrow from the input. Unknown records, features and
//! attribute fields are passed over, and a cut or unfinished recording gives all its whole records.
//! [`Writer`] makes files and pipes that perf reads, and [`repair()`] makes a complete file of an
//! incomplete recording.
//!
//! The crate asks nothing of the running kernel and builds on any system. It does not put records
//! in time order or name addresses; `perf-session` does.
//!
//! ```
//! use perfdata_format::{Attr, Event, Metadata, Reader, Record, Sample, SampleType, Writer};
//!
//! let mut attr = Attr::default();
//! attr.sample_type = SampleType::IP | SampleType::TIME;
//! let mut metadata = Metadata::default();
//! metadata.events.push(Event::new("cycles", attr, vec![1]));
//!
//! let mut writer = Writer::pipe(Vec::new(), metadata)?;
//! let mut sample = Sample::default();
//! sample.ip = Some(0x401000);
//! writer.write_record(&Record::Sample(sample))?;
//! let recording = writer.finish()?;
//!
//! // For a file, use `Reader::open("perf.data")`.
//! let mut reader = Reader::from_stream(std::io::Cursor::new(recording))?;
//! assert_eq!(reader.metadata().events[0].name.as_deref(), Some("cycles"));
//! let mut addresses = Vec::new();
//! while let Some(block) = reader.next_block()? {
//!     for record in block.records() {
//!         if let Record::Sample(sample) = record.parse()? {
//!             addresses.extend(sample.ip);
//!         }
//!     }
//! }
//! assert_eq!(addresses, [0x401000]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attr;
mod bytes;
#[doc(hidden)]
pub mod chain_marks;
mod codes;
mod error;
mod event_name;
mod feature;
mod header;
mod jit;
mod metadata;
mod read;
mod record;
mod repair;
mod runtime;
mod words;
mod write;

pub use attr::{Attr, AttrFlags, BranchSampleType, EventKind, ReadFormat, SampleType};
pub use bytes::ByteOrder;
pub use error::Error;
pub use feature::{
    AuxtraceLocation, BpfProgram, Btf, BuildIdEntry, Cache, Caches, Capability, ClockReference,
    Compression, CpuCount, CpuTopology, ElfMachine, FeatureId, Features, Group, HybridPmu,
    MemoryNode, MemoryTopology, NumaNode, PmuCapabilities, PmuMapping, SampleTimes,
};
pub use jit::JitRole;
pub use metadata::{Event, Metadata};
pub use read::{Block, Container, Reader, Shortfall};
#[doc(hidden)]
pub use record::DataSource;
pub use record::{
    BpfEvent, BpfMetadata, Branch, BranchStack, Cgroup, Comm, Counter, Counters, CpuMode,
    DeferredCallchain, FileIdentity, Framer, Ksymbol, LossCause, Lost, Mmap, Namespaces, RawRecord,
    Record, RecordKind, Registers, Sample, SampleId, StatRecord, Switch, Task, ThreadCounters,
    Throttle, Weight,
};
#[doc(hidden)]
pub use repair::{Edit, rewrite};
pub use repair::{RepairError, RepairOptions, Repaired, repair};
#[doc(hidden)]
pub use runtime::{Language, RuntimeFunction, RuntimeNote, RuntimeTrouble};
pub use words::Words;
pub use write::{RecordBuffer, Writer};
#[doc(hidden)]
pub use write::{TimeConversion, TracePiece, TracePreamble};
