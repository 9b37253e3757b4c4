//! Records performance events into `perf.data`.
//!
//! The steps are types. A [`Plan`] is only data, and needs no privilege. A [`Recorder`] owns the
//! open events, and runs until its workload ends or it is told to stop. The caller supplies the
//! events, handles signals, and collects the workload's status.
//!
//! ```no_run
//! use event_spec::{Catalogue, EventList};
//! use perf_events::{Host, Workload};
//! use perf_record::{Destination, Options, Plan, Recorder};
//!
//! let mut events = EventList::new(Catalogue::of_this_machine());
//! events.add("task-clock")?;
//! let plan = Plan::new(events, Options::default(), Host::detect()?)?;
//!
//! let mut workload = Workload::hold(std::process::Command::new("make"))?;
//! let recorder = Recorder::open(plan, Some(&mut workload))?;
//! let summary = recorder.run(&Destination::File("perf.data".into()), None)?;
//! println!("{} samples, and make gave {}", summary.samples, workload.wait()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bpf_programs;
mod buffers;
mod control;
mod counters;
mod counting;
mod error;
mod existing;
mod header;
mod idle_parent;
mod live_reading;
mod losses;
mod mapped_files;
mod objects;
mod off_cpu;
mod options;
mod output;
mod plan;
mod procfs;
mod recorder;
mod refusal;
mod registers;
mod sample_filter;
mod sampling;
mod steering;
mod tally;
mod tracking;
mod unwinding;
mod uprobes;
mod values;
mod window;

pub use control::Control;
pub use counting::{Count, Counting};
pub use error::Error;
pub use options::{Options, Target};
pub use output::{ByteSize, Destination, OutputOptions, Switching};
pub use plan::Plan;
pub use recorder::{Ending, LiveRecorder, LiveRecords, Recorder, Summary};
pub use registers::RegisterSet;
pub use values::{BufferSize, Clock, Schedule, Synthesis};
