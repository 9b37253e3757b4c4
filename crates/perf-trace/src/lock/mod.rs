//! Which locks were waited for: the kernel's, or programs' own.
//!
//! ```no_run
//! use perf_session::Session;
//! use perf_trace::lock::{Contention, ContentionOptions, LockScope, TextOptions};
//!
//! let session = Session::open("perf.data", perf_session::Options::default())?;
//! let contention = Contention::collect(session, &ContentionOptions::new(LockScope::User))?;
//! contention.write_text(&TextOptions::default(), std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contention;
mod events;
mod gaps;
mod kernel;
mod options;
mod output;
mod stacks;
mod tally;
mod user;
mod waiter;

pub use self::contention::Contention;
pub use self::options::{ContentionOptions, Figure, Grouping, LockScope};
pub use self::output::TextOptions;

/// Contention cannot be recorded or worked out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LockError {
    /// The running kernel lacks a tracepoint.
    #[error("this kernel has no tracepoint {event}, which needs {requirement}")]
    #[non_exhaustive]
    Unsupported {
        /// Its name.
        event: &'static str,
        /// What a kernel needs to have it.
        requirement: &'static str,
    },
    /// The recording lacks an event.
    #[error("it has no {event} events")]
    #[non_exhaustive]
    NotRecorded {
        /// The event's name.
        event: &'static str,
        /// The locks that the recording does tell of, if any.
        recorded: Option<LockScope>,
    },
    /// The recording has only some of an event's hits, or only a part of each.
    #[error("its {event} events cannot be paired, as {reason}")]
    #[non_exhaustive]
    Unpairable {
        /// The event's name.
        event: &'static str,
        /// What is amiss.
        reason: &'static str,
    },
    /// No lock has this type.
    #[error("no lock has the type '{name}'; the types are {}", known.join(", "))]
    #[non_exhaustive]
    UnknownType {
        /// The type as it was given.
        name: String,
        /// The types that there are.
        known: Vec<&'static str>,
    },
    /// The tracepoints cannot be reached.
    #[error(transparent)]
    Events(#[from] event_spec::Error),
    /// They cannot be recorded.
    #[error(transparent)]
    Record(#[from] perf_record::Error),
    /// Their hits cannot be read.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
}
