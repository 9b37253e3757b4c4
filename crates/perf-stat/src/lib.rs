//! Counts events as `perf stat` does, and times the calls of functions.
//!
//! `event-targets` opens the events. [`Runs`] reads them, scales and adds them up, and a [`Printer`]
//! writes the result in perf's shapes, with any [`Metrics`]. With the default feature `record`, `Functions` and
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
mod durations;
mod file;
#[cfg(feature = "record")]
mod latency;
mod meter;
mod metrics;
mod places;
mod printer;
mod runs;
mod tally;

#[cfg(feature = "record")]
pub use defaults::default_events;
pub use defaults::{default_events_for, detailed_events};
#[doc(hidden)]
pub use durations::{Histogram, duration_text};
pub use file::{CountsReader, CountsWriter, StoredCounts};
#[cfg(feature = "record")]
pub use latency::{Functions, Latencies, LatencyError};
pub use meter::Meter;
pub use metrics::{MetricError, MetricRequest, Metrics};
pub use places::Breakdown;
pub use printer::{Printer, Style};
pub use runs::{Measured, RunEvent, Runs};
pub use tally::{Aggregation, Counts};
