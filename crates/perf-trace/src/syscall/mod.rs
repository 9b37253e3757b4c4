//! System calls: a line for each, and their summary.
//!
//! [`add_events`] prepares a recording. [`Trace`] reads one, from a file or live, and writes the lines.
//! [`KernelSums`] makes the [`Summary`] without any recording, and so loses nothing.

mod abi;
mod call;
mod decode;
mod details;
mod ebpf;
mod errno;
mod events;
mod faults;
mod lines;
mod live;
mod pairing;
mod roles;
mod selection;
mod summary;
mod switch;
mod tracer;
mod value;

use std::io::Write;
use std::time::Duration;

use perf_events::CpuList;
use perf_session::{Architecture, Session};

pub use self::ebpf::{KernelSums, StringLimit};
pub use self::events::add_events;
pub use self::selection::CallSelection;
pub use self::summary::{Summary, SummaryOptions};
use self::tracer::Tracer;

/// System calls cannot be traced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A word names nothing that can be traced.
    #[error(
        "{name:?} is no system call, group of calls or event{}",
        similar.first().map(|nearest| format!("; did you mean {nearest}?")).unwrap_or_default()
    )]
    #[non_exhaustive]
    UnknownCall {
        /// The word.
        name: String,
        /// The calls and groups that are spelt much like it.
        similar: Vec<String>,
    },
    /// The chosen calls are those of other architectures, or all have been left out.
    #[error("none of the system calls of {0:?} is among the chosen ones")]
    NoSuchCalls(Architecture),
    /// The recording lacks the events of system calls.
    #[error("it has no system calls, which are the events raw_syscalls:sys_enter and sys_exit")]
    NotRecorded,
    /// The recording has only every so many entries or exits.
    #[error(
        "it has only a sample of its system calls' entries and exits, which so cannot be paired"
    )]
    Sampled,
    /// A `!` comes before an event that is no system call.
    #[error("only system calls can be left out with !, and {0} is none")]
    NegatedEvent(String),
    /// The recording lacks an event that was asked for.
    #[error("it has no event {0:?}")]
    NoSuchEvent(String),
    /// The tracepoints of system calls cannot be had.
    #[error(transparent)]
    Events(#[from] event_spec::Error),
    /// The eBPF programs cannot be loaded or read.
    #[error(transparent)]
    Ebpf(#[from] bpf_loader::Error),
    /// The machine cannot be examined.
    #[error(transparent)]
    Host(#[from] perf_events::HostError),
    /// The live recording has failed.
    #[error(transparent)]
    Record(#[from] perf_record::Error),
    /// The samples cannot be read, or the lines cannot be written.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
}

/// What to show of a recording. The default is a line of text for each call and each other sample.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// The calls to show and to add up.
    pub calls: CallSelection,
    /// Shows the other events alone.
    pub no_calls: bool,
    /// The other events to show, as names or globs, unless that is all of them.
    pub other_events: Option<Vec<String>>,
    /// Processes to leave out.
    pub hidden_processes: Vec<u32>,
    /// Keeps only the calls that began on these CPUs, and the other events there.
    pub cpus: Option<CpuList>,
    /// Keeps nothing until this event happens, at the start and after `switch_off`.
    pub switch_on: Option<String>,
    /// Keeps nothing after this event.
    pub switch_off: Option<String>,
    /// Shows those two events when they switch.
    pub show_switches: bool,
    /// Adds `sched:sched_stat_runtime` up for the summary, instead of showing it.
    pub sum_run_times: bool,
    /// Makes only the summary.
    pub no_lines: bool,
    /// Shows only the calls that took longer.
    pub longer_than: Option<Duration>,
    /// Shows only the calls that failed.
    pub only_failures: bool,
    /// Stops after so many lines.
    pub max_lines: Option<u64>,
    /// Shows no more frames of a stack.
    pub max_frames: Option<usize>,
    /// Shows only the lines whose stacks have at least so many frames.
    pub min_frames: usize,
    /// Shows the kernel's frames in a call's stack.
    pub kernel_frames: bool,
    /// In text, writes a tracepoint's fields by its own `print fmt`.
    pub use_print_formats: bool,
    /// In text, writes a mask of CPUs as a list, such as `0,2-5`.
    pub list_masks: bool,
    /// In text, gives each entry and exit a line as it was recorded.
    pub show_samples: bool,
    /// Writes each line as a JSON object, which `docs/trace.md` describes.
    pub json: bool,
    /// Shows times on the recording's clock, instead of from its first sample.
    pub absolute_times: bool,
    /// Shows each line's CPU.
    pub show_cpu: bool,
    /// Shows threads by their numbers alone.
    pub no_comm: bool,
}

impl Trace {
    /// Writes the lines of a session to `out`, in the order in which the calls ended.
    pub fn read(&self, session: Session, out: impl Write + Send) -> Result<Summary, Error> {
        Tracer::new(self, session.recording(), None, out)?.run(session)
    }
}
