use std::io;
use std::path::PathBuf;

use perf_events::{CgroupError, OpenError, WorkloadError};

use crate::InvalidOption;

/// A recording cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An eBPF object cannot be used.
    #[error(transparent)]
    Object(#[from] bpf_loader::Error),
    /// An option was wrong, in the words of earlier releases.
    #[error("{0}")]
    #[deprecated = "it is no longer returned; match `Invalid`, `Target` and `ControlPipe`"]
    Options(String),
    /// This user may watch processes, but not whole CPUs.
    #[error("recording whole CPUs is not allowed while kernel.perf_event_paranoid is {paranoid}")]
    CpusForbidden {
        /// The level that is set.
        paranoid: i32,
    },
    /// A process or thread to record does not exist.
    #[error("there is no process or thread {0}; look up its present ID with `ps` or `pgrep`")]
    NoSuchTask(u32),
    /// The kernel refused an event.
    #[error("cannot open the event '{event}': {cause}; {advice}")]
    Open {
        /// Its name.
        event: String,
        /// The kernel's answer.
        #[source]
        cause: OpenError,
        /// The likely reason, and the remedy.
        advice: String,
    },
    /// The kernel refused a tracepoint's filter.
    #[error(
        "the kernel refused the filter '{filter}' on {event}: {cause}; write it like \
         'FIELD == 1 && NAME ~ \"a*\"', with the fields {}",
        fields.join(", ")
    )]
    Filter {
        /// The tracepoint.
        event: String,
        /// The expression.
        filter: String,
        /// The fields that the tracepoint has.
        fields: Vec<String>,
        /// The kernel's answer.
        #[source]
        cause: io::Error,
    },
    /// The program that filters an event's samples cannot be loaded or attached.
    #[error("cannot filter the samples of '{event}'")]
    SampleFilter {
        /// The event.
        event: String,
        /// The cause.
        source: bpf_loader::Error,
    },
    /// A ring buffer cannot be had.
    #[error("cannot map a buffer of {pages} pages: {cause}")]
    Buffer {
        /// The size that was refused.
        pages: usize,
        /// The kernel's answer.
        #[source]
        cause: io::Error,
    },
    /// The recording cannot be written.
    #[error("cannot write {destination}")]
    Write {
        /// Where it was going.
        destination: String,
        /// The cause.
        source: io::Error,
    },
    /// The disk filled up, which ended the recording. What was written by then can be read.
    #[error("the recording stopped early, as there is no more room for {destination}: {cause}")]
    DiskFull {
        /// Where it was going.
        destination: String,
        /// The system's answer.
        #[source]
        cause: io::Error,
    },
    /// An open event cannot be controlled or waited for.
    #[error("cannot control the events")]
    Control(#[source] io::Error),
    /// The default event cannot be resolved.
    #[error(transparent)]
    Events(#[from] event_spec::Error),
    /// A tracepoint's description cannot be read.
    #[error(transparent)]
    Tracefs(#[from] tracefs::Error),
    /// A control group cannot be opened.
    #[error(transparent)]
    Cgroup(#[from] CgroupError),
    /// The workload cannot be run.
    #[error(transparent)]
    Workload(#[from] WorkloadError),
    /// Not even the smallest ring buffers can be had.
    #[error(
        "there is no locked memory left for even the smallest buffers: {cause}. This user's \
         recorders share kernel.perf_event_mlock_kb, so end another one, or raise `ulimit -l`"
    )]
    #[non_exhaustive]
    NoLockedMemory {
        /// The kernel's answer.
        #[source]
        cause: io::Error,
    },
    /// Another recorder is writing the file.
    #[error("another recorder is writing {destination}")]
    #[non_exhaustive]
    DestinationInUse {
        /// Where it was to go.
        destination: String,
    },
    /// The reader of the recording's pipe went away, or read no more after a request to stop.
    #[error("the recording is incomplete, as the reader of {destination} stopped reading")]
    #[non_exhaustive]
    ReaderGone {
        /// Where it was going.
        destination: String,
    },
    /// An option is malformed, or conflicts with another or with the machine.
    #[error(transparent)]
    Invalid(#[from] InvalidOption),
    /// The same for an option that says whose events to record, or when.
    #[error(transparent)]
    Target(#[from] event_targets::InvalidOption),
    /// A pipe of [`Options::control`](crate::Options) cannot be opened.
    #[error("cannot use {} for commands", path.display())]
    #[non_exhaustive]
    ControlPipe {
        /// Which.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The samples could not be weighed as their view means to.
    #[error(transparent)]
    Weight(#[from] perf_session::WeightError),
    /// The buffer for a hardware trace cannot be had.
    #[error(
        "cannot map {pages} pages for the trace; give fewer with -m,PAGES, or raise `ulimit -l`"
    )]
    #[non_exhaustive]
    #[doc(hidden)]
    TraceBuffer {
        /// The size that was refused.
        pages: usize,
        /// The kernel's answer.
        source: io::Error,
    },
}

impl From<event_targets::Error> for Error {
    fn from(error: event_targets::Error) -> Self {
        use event_targets::Error as Opening;
        match error {
            Opening::Invalid(invalid) => Self::Target(invalid),
            Opening::Object(cause) => Self::Object(cause),
            Opening::CpusForbidden { paranoid, .. } => Self::CpusForbidden { paranoid },
            Opening::NoSuchTask(id) => Self::NoSuchTask(id),
            Opening::Open { event, source, advice, .. } => {
                Self::Open { event, cause: source, advice }
            }
            Opening::Filter { event, filter, fields, source, .. } => {
                Self::Filter { event, filter, fields, cause: source }
            }
            Opening::SampleFilter { event, source } => Self::SampleFilter { event, source },
            Opening::ControlPipe { path, source, .. } => Self::ControlPipe { path, source },
            Opening::Control(cause) => Self::Control(cause),
            Opening::Events(cause) => Self::Events(cause),
            Opening::Tracefs(cause) => Self::Tracefs(cause),
            Opening::Cgroup(cause) => Self::Cgroup(cause),
            Opening::Workload(cause) => Self::Workload(cause),
            other => Self::Control(io::Error::other(other)),
        }
    }
}
