//! Counts events as `perf stat` does, and times the calls of functions.
//!
//! `event-targets` opens the events. [`Runs`] reads them, scales and adds them up, and a [`Printer`]
//! writes the result in perf's shapes. With the default feature `record`, `Functions` and
//! `Latencies` do the timing; counting needs no recorder.
//!
//! ```no_run
//! use event_spec::{Catalogue, EventList};
//! use event_targets::{Options, Placement};
//! use perf_events::{Host, Workload};
//! use perf_stat::{Printer, Runs};
//!
//! type Failure = Box<dyn std::error::Error>;
//! let next_run = || {
//!     let mut events = EventList::new(Catalogue::of_this_machine());
//!     events.add("task-clock,page-faults")?;
//!     let placement = Placement::for_counting(events, Options::default(), Host::detect()?)?;
//!     Ok::<_, Failure>((placement, Some(Workload::hold(std::process::Command::new("make"))?)))
//! };
//! let measured = Runs::default().measure(next_run, None, |_| Ok(()))?;
//! Printer::default().write_totals("'make'", &measured.runs, std::io::stderr())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod defaults;
#[cfg(feature = "record")]
mod latency;
mod meter;
mod printer;
mod runs;

#[cfg(feature = "record")]
pub use defaults::default_events;
pub use defaults::{default_events_for, detailed_events};
#[cfg(feature = "record")]
pub use latency::{Functions, Latencies, LatencyError};
pub use meter::{Breakdown, Counts, Meter};
pub use printer::{Printer, Style};
pub use runs::{Measured, RunEvent, Runs};
