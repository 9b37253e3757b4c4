//! What can be wrong with a recording's options.

use event_spec::SampleField;

use crate::TraceObstacle;

/// An option is malformed, or conflicts with another or with the machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidOption {
    /// The text is not a [`Clock`](crate::Clock).
    #[error("the clocks are monotonic, monotonic_raw, realtime, boottime and tai")]
    MalformedClock,
    /// The text is not a [`BufferSize`](crate::BufferSize).
    #[error("give a number of pages, or a size such as 512K or 16M")]
    MalformedBufferSize,
    /// The text has a second size, which would be for a hardware trace.
    #[error("only `record` takes a second size, for a hardware trace; give only one size")]
    AuxBufferSize,
    /// The text is not a [`ByteSize`](crate::ByteSize).
    #[error("give a size with its unit, such as 512K, 16M or 1G")]
    MalformedByteSize,
    /// The text is not a [`Switching`](crate::Switching).
    #[error(
        "give signal, a size such as 100M, or a time such as 30s or 5m, or one of each with commas between"
    )]
    MalformedSwitching,
    /// The text is not a [`Synthesis`](crate::Synthesis).
    #[error("give all, no, or some of task, mmap and cgroup")]
    MalformedSynthesis,
    /// The text names a register that this architecture lacks.
    #[error("available registers: {}", available.join(" "))]
    #[non_exhaustive]
    UnknownRegister {
        /// Those that it has.
        available: Vec<&'static str>,
    },
    /// The rate is zero.
    #[error("a frequency or period of 0 takes no samples; give 1 or more")]
    ZeroRate,
    /// The frequency must be kept, and the kernel allows less.
    #[error("{asked} Hz is above kernel.perf_event_max_sample_rate; ask for at most {limit}")]
    #[non_exhaustive]
    FrequencyTooHigh {
        /// In hertz.
        asked: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// More frames were asked for than the kernel follows.
    #[error(
        "the kernel follows at most {limit} frames; ask for fewer, or run `sudo sysctl \
         kernel.perf_event_max_stack={asked}`"
    )]
    #[non_exhaustive]
    ChainTooDeep {
        /// How many.
        asked: u16,
        /// The most that are allowed.
        limit: u32,
    },
    /// The branch stack is wanted both for call chains and for branches.
    #[error("lbr call graphs use the branch stack")]
    BranchStackTaken,
    /// The compression level is not one of zstd's.
    #[error("the compression level is from 1 to 22")]
    CompressionLevel,
    /// The kernel maps no buffer so large.
    #[error("a buffer can be at most 2G")]
    BufferTooLarge,
    /// A sample with its copy of the stack would not fit a buffer.
    #[error("a buffer of {pages} pages cannot hold one sample with {copy} bytes of stack")]
    #[non_exhaustive]
    BufferTooSmall {
        /// The buffer's size.
        pages: u64,
        /// The copy's.
        copy: u32,
    },
    /// Each thread has a buffer, and CPUs were chosen or the target is the system.
    #[error("a buffer for each thread cannot record whole CPUs")]
    PerThreadWithCpus,
    /// Each thread has a buffer, and an event has the term `cpu=`.
    #[error("a buffer for each thread cannot be kept to the CPUs of the term cpu=")]
    PerThreadWithCpuTerm,
    /// Each thread has a buffer, and children are to be followed.
    #[error("a buffer for each thread cannot follow children")]
    PerThreadWithChildren,
    /// Each thread has a buffer, and there is an eBPF object.
    #[error("eBPF programs write to each CPU's buffer")]
    PerThreadWithObjects,
    /// A flight recorder is to switch files by size.
    #[error("a flight recorder's file does not grow, so it cannot switch by size")]
    OverwriteBySize,
    /// The number of files is limited, and there is no series.
    #[error("there is only one file to keep")]
    OnlyOneFile,
    /// A series is to be written to what is not a regular file.
    #[error("it is a pipe or a device, and a series or a flight recorder needs files")]
    SeriesWithoutFiles,
    /// The kernel is too old to filter samples.
    #[error("filtering samples needs Linux 5.12")]
    NoSampleFilters,
    /// The kernel is too old to show a field to a filter.
    #[error(
        "before Linux 6.3 a filter on '{event}' cannot see the term '{term}'{}; leave it out, and \
         select the samples when you read them",
        if matches!(field, SampleField::Pid | SampleField::Tid) { " inside a PID namespace" } else { "" }
    )]
    #[non_exhaustive]
    FilterTermHidden {
        /// The event.
        event: String,
        /// The term, as it was written.
        term: &'static str,
        /// What it reads.
        field: SampleField,
    },
    /// A filter reads a field that the event's samples lack.
    #[error(
        "the event '{event}' does not have PERF_SAMPLE_{}, which the filter's term '{term}' needs",
        field.sample_types().iter_names().next().map_or("", |(name, _)| name)
    )]
    #[non_exhaustive]
    FilterFieldMissing {
        /// The event.
        event: String,
        /// The term, as it was written.
        term: &'static str,
        /// What it reads.
        field: SampleField,
    },
    /// Time off the CPU cannot be recorded like this.
    #[error("recording time off the CPU {0}")]
    OffCpu(OffCpuObstacle),
    /// A hardware trace cannot be recorded like this.
    #[error(transparent)]
    #[doc(hidden)]
    Trace(TraceObstacle),
}

/// Why time off the CPU cannot be recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OffCpuObstacle {
    /// This user may not use the scheduler's tracepoints.
    #[error("needs the scheduler's tracepoints, and so root or CAP_PERFMON; use sudo")]
    Unprivileged,
    /// CPUs were chosen, or each thread has a buffer.
    #[error("must see threads on every CPU")]
    SomeCpus,
    /// The events may be turned off.
    #[error("cannot tell when a wait ended while events were off")]
    Pauses,
    /// There are no samples, or they have no times.
    #[error("needs samples with times")]
    NoTimes,
    /// An event has the name of one that would be added.
    #[error("adds the events offcpu-time, runnable-time and offcpu-wakers; give yours other names")]
    NameTaken,
    /// The records go to a live view.
    #[error("needs a file")]
    Live,
    /// The kernel lacks a tracepoint, or one of its fields.
    #[error("needs sched:{tracepoint}{}, which this kernel lacks", field.map(|name| format!(" with {name}")).unwrap_or_default())]
    #[non_exhaustive]
    Lacking {
        /// Its name among the scheduler's.
        tracepoint: &'static str,
        /// The field, if only that is missing.
        field: Option<&'static str>,
    },
}
