//! Counts events as `perf stat` does, and times the calls of functions.
//!
//! `perf-record` plans and opens the events. A [`Meter`] reads them, scales and adds them up, and a
//! [`Printer`] writes the result in perf's shapes. [`Functions`] and [`Latencies`] do the timing.
//!
//! ```no_run
//! use event_spec::{Catalogue, EventList};
//! use perf_events::{Host, Workload};
//! use perf_record::{Counting, Options, Plan};
//! use perf_stat::{Breakdown, Meter, Printer};
//!
//! let mut events = EventList::new(Catalogue::of_this_machine());
//! events.add("task-clock,page-faults")?;
//! let plan = Plan::counting(events, Options::default(), Host::detect()?)?;
//! let mut workload = Workload::hold(std::process::Command::new("make"))?;
//! let mut counting = Counting::open(plan, Some(&mut workload))?;
//! let mut meter = Meter::new(&counting, Breakdown::None)?;
//! counting.start()?;
//! counting.wait(None, None)?;
//! Printer::default().write_totals("'make'", &[meter.read(&counting)?], std::io::stderr())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod defaults;
mod latency;
mod meter;
mod printer;

pub use defaults::{default_events, detailed_events};
pub use latency::{Functions, Latencies, LatencyError};
pub use meter::{Breakdown, Counts, Meter};
pub use printer::{Printer, Style};
