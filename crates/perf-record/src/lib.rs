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
mod counting;
mod error;
mod existing;
mod header;
mod intervals;
mod invalid_option;
mod kernel_code;
mod live_reading;
mod losses;
mod mapped_files;
mod off_cpu;
mod options;
mod output;
mod pid_namespace;
mod plan;
mod recorder;
mod registers;
mod ring_messages;
mod runtimes;
mod sample_filter;
mod sampling;
mod stages;
mod trace;
mod tracking;
mod unwinding;
mod values;

use event_targets::procfs;

pub use counting::{Count, Counting};
pub use error::Error;
#[doc(hidden)]
pub use existing::{KernelRegion, kernel_regions};
#[doc(hidden)]
pub use intervals::{Interval, IntervalOptions};
pub use invalid_option::{InvalidOption, OffCpuObstacle};
#[doc(hidden)]
pub use kernel_code::copy_kernel_code;
pub use options::{Options, Target};
pub use output::{ByteSize, Destination, OutputOptions, Switching};
#[doc(hidden)]
pub use pid_namespace::NestedNamespace;
pub use plan::Plan;
pub use recorder::{Ending, LiveRecorder, LiveRecords, Recorder, Summary};
pub use registers::RegisterSet;
#[doc(hidden)]
pub use trace::{Snapshots, TraceObstacle};
pub use values::{BufferSize, Clock, Control, Schedule, Synthesis};
