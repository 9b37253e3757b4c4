//! Opens performance events on their targets: a workload, running processes and threads, or CPUs.
//!
//! It follows the threads that start while it attaches, asks for less where the kernel refuses an
//! event, and turns events on and off without missing a child. `perf-record` samples what it opens,
//! and `perf-stat` scales and prints what a [`Counting`] reads. The caller supplies the events and
//! handles signals.
//!
//! ```no_run
//! use event_spec::{Catalogue, EventList};
//! use event_targets::{Counting, Options, Placement};
//! use perf_events::{Host, Workload};
//!
//! let mut events = EventList::new(Catalogue::of_this_machine());
//! events.add("page-faults")?;
//! let placement = Placement::for_counting(events, Options::default(), Host::detect()?)?;
//!
//! let mut workload = Workload::hold(std::process::Command::new("make"))?;
//! let mut counting = Counting::open(placement, Some(&mut workload))?;
//! counting.start()?;
//! counting.wait(None, None)?;
//! let faults: u64 = counting.read()?[0].readings.iter().map(|(_, reading)| reading.value).sum();
//! println!("make had {faults} page faults");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffers;
mod control;
mod counters;
mod counting;
mod error;
mod idle_parent;
mod machine;
mod memory_layout;
mod objects;
mod options;
mod placement;
mod polling;
#[doc(hidden)]
pub mod procfs;
mod refusal;
mod switchboard;
mod times;
#[doc(hidden)]
pub mod tools;
mod uprobes;
mod window;

pub use control::Control;
pub use counting::{Count, Counting, Ending};
pub use error::{Error, InvalidOption};
pub use idle_parent::BusyChildren;
pub use options::{Options, Schedule, Target};
pub use placement::Placement;

/// What `perf-record` builds on.
#[doc(hidden)]
pub mod sampling {
    pub use crate::buffers::Buffers;
    pub use crate::counters::{Counters, Extras, Opened, Role, Switching, target_threads};
    pub use crate::idle_parent::ProcessTree;
    pub use crate::machine::describe_machine;
    pub use crate::memory_layout::describe_memory;
    pub use crate::objects::{Objects, scope_of};
    pub use crate::placement::PlacedGroup;
    pub use crate::polling::{Readiness, wait_for};
    pub use crate::switchboard::{Action, Switchboard};
}
