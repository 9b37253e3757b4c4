use std::io;

use perf_events::{CgroupError, OpenError, WorkloadError};

/// A recording cannot be made. Each message says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An eBPF object cannot be used.
    #[error(transparent)]
    Object(#[from] bpf_loader::Error),
    /// An option is malformed, or conflicts with another or with the machine.
    #[error("{0}")]
    Options(String),
    /// This user may watch processes, but not whole CPUs.
    #[error(
        "recording whole CPUs is not allowed while kernel.perf_event_paranoid is {paranoid}; name \
         a program (`perf-cli record -- PROGRAM`) or one of your processes (`-p PID`), or use sudo"
    )]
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
    #[error(
        "cannot map a buffer of {pages} pages: {cause}; ask for fewer with -m, or raise \
         `ulimit -l` or kernel.perf_event_mlock_kb"
    )]
    Buffer {
        /// The size that was refused.
        pages: usize,
        /// The kernel's answer.
        cause: io::Error,
    },
    /// Not even the smallest ring buffers can be had.
    #[error(
        "there is no locked memory left for even the smallest buffers: {cause}. This user's \
         recorders share kernel.perf_event_mlock_kb, so end another one, or raise `ulimit -l`"
    )]
    #[non_exhaustive]
    NoLockedMemory {
        /// The kernel's answer.
        cause: io::Error,
    },
    /// Another recorder is writing the file.
    #[error("another recorder is writing {destination}; choose another name with -o")]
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
    /// The recording cannot be written.
    #[error("cannot write {destination} (-o chooses another place)")]
    Write {
        /// Where it was going.
        destination: String,
        /// The cause.
        source: io::Error,
    },
    /// The disk filled up, which ended the recording. What was written by then can be read.
    #[error(
        "the recording stopped early, as there is no more room for {destination}: {cause}. What \
         was written is kept: perf-cli reads it, and `perf-cli repair` makes a copy that perf \
         reads. To record for longer, free some space, compress with -z, or choose another place \
         with -o"
    )]
    DiskFull {
        /// Where it was going.
        destination: String,
        /// The system's answer.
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
}

impl Error {
    pub(crate) fn options(message: impl Into<String>) -> Self {
        Self::Options(message.into())
    }
}
