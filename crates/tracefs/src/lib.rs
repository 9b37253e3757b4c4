//! The kernel's tracing file system: where it is, which tracepoints it has, and its probes.
//!
//! Where tracefs is not mounted, root gets a private mount that appears in no mount table and
//! vanishes with the [`Tracefs`]. Descriptions are handed over as the kernel wrote them;
//! `tracepoint-format` parses them.
//!
//! ```no_run
//! let tracefs = tracefs::Tracefs::find()?;
//! let wakeups = tracefs.matching("sched", "sched_wak*")?;
//! assert!(wakeups.iter().any(|tracepoint| tracepoint.name == "sched_waking"));
//! println!("{} has ID {}", wakeups[0], tracefs.id(&wakeups[0])?);
//! # Ok::<(), tracefs::Error>(())
//! ```
//!
//! Probes are added by a [`ProbePlan`], or for one run by [`Tracefs::add_temporary_probes`], and
//! are owned by [`Probes`]. `probe-resolver` finds their places.

mod access;
mod definition;
mod error;
mod line;
mod mount;
mod plan;
mod probes;
mod temporary;
mod tracepoint;

pub use access::Access;
pub use definition::{ProbeDefinition, ProbeKind, ProbePlace, argument_fields, is_identifier};
pub use error::Error;
pub use mount::Tracefs;
pub use plan::{NameClash, ProbePlan, Probes};
pub use probes::ProbeSupport;
pub use tracepoint::{SharedFormats, Tracepoint};
