//! Turns the text of perf's `-e`, `--filter` and `-G` into events that are ready to open.
//!
//! An [`Event`] says what to count. How often to sample it, and what a sample holds, is for the
//! caller to add. A processor's own names for events come from its maker's tables, which
//! `event-tables` finds in `$PERF_EVENT_TABLES` or the user's cache.
//!
//! ```
//! use event_spec::{Catalogue, EventList};
//! use perfdata_format::{AttrFlags, EventKind};
//!
//! let mut events = EventList::new(Catalogue::of_this_machine());
//! events.add("task-clock,{page-faults,cs}:u")?;
//!
//! let faults = &events.groups()[1].events[0];
//! assert_eq!((faults.attr.kind, faults.attr.config), (EventKind::SOFTWARE, 2));
//! assert!(faults.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL));
//! # Ok::<(), event_spec::Error>(())
//! ```

mod breakpoint;
mod call_graph;
mod catalogue;
mod error;
mod event;
mod generic;
mod grouping;
mod intel_pt;
mod list;
mod memory;
mod modifiers;
mod object;
mod probe;
mod probe_change;
mod resolve;
mod sample_filter;
mod slots;
mod syntax;
#[doc(hidden)]
pub mod system_calls;
mod terms;
mod vendor;

pub use call_graph::{CallGraph, parse_branch_filter};
pub use catalogue::{Catalogue, Category, Entry, name_matches};
pub use error::{Error, nearest};
pub use event::{Event, Group, Origin, Overrides, Rate, Time};
pub use list::EventList;
pub use memory::MemoryEvent;
pub use probe_change::{AddedProbe, ProbeChange, ProbeChangeError, matching_probes};
pub use sample_filter::{Comparison, Condition, SampleField, SampleFilter};
pub use vendor::{Core, table_cache};
