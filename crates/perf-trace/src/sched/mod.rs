//! Who waited for a CPU and who had it, from the scheduler's tracepoints.
//!
//! ```no_run
//! use perf_session::{Options, Session};
//! use perf_trace::sched::{LatencyOptions, write_latency};
//!
//! let mut options = LatencyOptions::default();
//! options.worst = 3;
//! write_latency(Session::open("perf.data", Options::default())?, &options, std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! One model of the scheduler pairs the wake-ups and switches for all the views. A figure that a lost
//! record or a missing switch would make wrong is withheld, and a warning is logged.

mod events;
mod follower;
mod gaps;
mod latency;
mod map;
mod recording;
mod scheduler;
mod selection;
mod stay;
mod text;
mod threads;
mod timehist;
mod timeline;
mod whereabouts;

#[doc(hidden)]
pub use events::has_stacks;
pub use latency::{HistogramScale, LatencyOptions, SortKey, write_latency};
pub use map::{MapOptions, write_map};
pub use recording::prepare_recording;
pub use selection::Selection;
pub use timehist::{TimehistOptions, write_timehist};
pub use timeline::write_timeline;

/// A view of the scheduler cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The recording is of other events.
    #[error("it does not have the event sched:sched_switch")]
    NoSwitches,
    /// The samples of a scheduler's event lack something.
    #[error("its samples of {event} do not have {lack}")]
    #[non_exhaustive]
    Incomplete {
        /// The event's name.
        event: String,
        /// What they lack.
        lack: String,
    },
    /// The recording cannot be read, or the view cannot be written.
    #[error(transparent)]
    Session(#[from] perf_session::Error),
}

impl Error {
    fn output(error: std::io::Error) -> Self {
        perf_session::Error::Output(error).into()
    }
}
