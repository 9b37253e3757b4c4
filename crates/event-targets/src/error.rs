use std::io;
use std::path::PathBuf;

use perf_events::{CgroupError, CpuList, OpenError, WorkloadError};

/// Events cannot be opened or controlled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is malformed, or conflicts with another or with the machine.
    #[error(transparent)]
    Invalid(#[from] InvalidOption),
    /// An eBPF object cannot be used.
    #[error(transparent)]
    Object(#[from] bpf_loader::Error),
    /// An object that is run as a tool has no program that can start.
    #[error("none of the programs of {} names a place to attach to", object.escape_debug())]
    #[non_exhaustive]
    NothingToAttach {
        /// Its name.
        object: String,
    },
    /// What such an object puts out cannot be passed on.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// This user may watch processes, but not whole CPUs.
    #[error("watching whole CPUs is not allowed while kernel.perf_event_paranoid is {paranoid}")]
    #[non_exhaustive]
    CpusForbidden {
        /// The level that is set.
        paranoid: i32,
    },
    /// A process or thread does not exist.
    #[error("there is no process or thread {0}")]
    NoSuchTask(u32),
    /// The kernel refused an event.
    #[error("cannot open the event '{event}'")]
    #[non_exhaustive]
    Open {
        /// Its name.
        event: String,
        /// The kernel's answer.
        source: OpenError,
        /// The likely reason, and the remedy.
        advice: String,
    },
    /// The kernel refused a tracepoint's filter.
    #[error("the kernel refused the filter '{filter}' on {event}")]
    #[non_exhaustive]
    Filter {
        /// The tracepoint.
        event: String,
        /// The expression.
        filter: String,
        /// The fields that the tracepoint has.
        fields: Vec<String>,
        /// The kernel's answer.
        source: io::Error,
    },
    /// The program that filters an event's samples cannot be attached.
    #[error("cannot filter the samples of '{event}'")]
    #[doc(hidden)]
    SampleFilter { event: String, source: bpf_loader::Error },
    /// A pipe of [`Options::control`](crate::Options) cannot be opened.
    #[error("cannot use {} for commands", path.display())]
    #[non_exhaustive]
    ControlPipe {
        /// Which.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// An open event cannot be controlled or waited for.
    #[error("cannot control the events")]
    Control(#[source] io::Error),
    /// An event cannot be resolved.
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

/// What is wrong with the options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidOption {
    /// The text is not a [`Schedule`](crate::Schedule).
    #[error("give milliseconds, or rising ranges such as 10-20,30-40")]
    MalformedSchedule,
    /// The text is not a [`Control`](crate::Control).
    #[error("write fifo:COMMANDS[,ACKS] or fd:NUMBER[,NUMBER]")]
    MalformedControl,
    /// The target is a workload, and there is none.
    #[error("there is nothing to record; give a workload or a process")]
    NoTarget,
    /// A chosen CPU is not online.
    #[error("CPU {cpu} is not online; choose from {online}")]
    #[non_exhaustive]
    OfflineCpu {
        /// That CPU.
        cpu: u32,
        /// Those that are.
        online: CpuList,
    },
    /// No CPU was chosen.
    #[error("the list of CPUs is empty; choose from {online}")]
    #[non_exhaustive]
    NoCpus {
        /// Those that could be.
        online: CpuList,
    },
    /// None of the events exists on the chosen CPUs.
    #[error("'{}' counts on none of the CPUs {cpus}", events.join(&format!("' counts on none of the CPUs {cpus}, and '")))]
    #[non_exhaustive]
    NoEventOnCpus {
        /// Their names.
        events: Vec<String>,
        /// Those CPUs.
        cpus: CpuList,
    },
    /// Both user space and the kernel are excluded.
    #[error("nothing is left without both user space and the kernel; keep one")]
    NoPrivilegeLevel,
    /// An event is confined to a cgroup, and the target is not the whole system.
    #[error("cgroups are recorded on whole CPUs")]
    CgroupWithoutSystem,
    /// An event that is only counted has a filter on its samples.
    #[error(
        "that filter chooses among samples of {event}, and counting takes none; only tracepoints \
         and probes can be filtered here"
    )]
    #[non_exhaustive]
    FilterWithoutSamples {
        /// Its name.
        event: String,
    },
    /// A time such as `duration_time` is among the events to sample.
    #[error("{event} can be counted, but not sampled")]
    #[non_exhaustive]
    TimeWithSamples {
        /// Its name.
        event: String,
    },
}
