//! What tells the rows of a table apart.

use std::str::FromStr;

use perf_session::{ProfileOptions, Recording, Unit};
use perfdata_format::EventKind;

use super::detail::Detail;

/// A column by which samples are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// The thread's name.
    Comm,
    /// The thread, which perf calls `pid`.
    Thread,
    /// The process, which perf calls `tgid`.
    Process,
    /// The file that holds the instruction.
    Dso,
    /// The function that holds it.
    Symbol,
    /// Its line of source code.
    SourceLine,
    /// The file of that line.
    SourceFile,
    /// The CPU.
    Cpu,
    /// The cgroup.
    Cgroup,
    /// The text of a tracepoint.
    Trace,
    /// The slice of time.
    Time,
    /// The function of the stack that matches a [pattern](crate::Options::parent).
    Parent,
}

/// A name that is no [`SortKey`].
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "perf-cli cannot sort by `{0}`; the keys are comm, pid, tgid, dso, symbol, srcline, srcfile, \
     cpu, cgroup, trace, time and parent, and the amounts are overhead, overhead_children, \
     overhead_sys, overhead_us, latency, latency_children, sample and period. There are also the \
     fields of the recorded tracepoints, or trace_fields for all; {any}; for branches {branches}; and \
     for memory accesses {accesses}",
    any = Detail::names(None),
    branches = Detail::names(Some(Unit::Branches)),
    accesses = Detail::names(Some(Unit::Accesses)),
)]
pub struct UnknownSortKey(String);

impl UnknownSortKey {
    pub(crate) fn new(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl FromStr for SortKey {
    type Err = UnknownSortKey;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name.trim().to_ascii_lowercase().as_str() {
            "comm" => Self::Comm,
            "pid" | "tid" => Self::Thread,
            "tgid" => Self::Process,
            "dso" => Self::Dso,
            "sym" | "symbol" => Self::Symbol,
            "srcline" => Self::SourceLine,
            "srcfile" => Self::SourceFile,
            "cpu" => Self::Cpu,
            "cgroup" => Self::Cgroup,
            "trace" => Self::Trace,
            "time" => Self::Time,
            "parent" => Self::Parent,
            _ => return Err(UnknownSortKey(name.to_owned())),
        })
    }
}

impl SortKey {
    /// The keys of a report that asks for none.
    pub(crate) fn usual_for(recording: &Recording) -> Vec<Self> {
        let mut events = recording.events.iter().filter(|event| !event.is_dummy());
        if events.all(|event| event.attr.kind == EventKind::TRACEPOINT) {
            vec![Self::Trace]
        } else {
            vec![Self::Comm, Self::Dso, Self::Symbol]
        }
    }

    /// Has a profile tell apart what this key needs.
    pub(super) fn prepare(self, options: &mut ProfileOptions) {
        match self {
            Self::Thread | Self::Process => options.no_thread_ids = false,
            Self::SourceLine | Self::SourceFile => options.by_address = true,
            Self::Cpu => options.by_cpu = true,
            Self::Cgroup => options.by_cgroup = true,
            Self::Trace => options.by_trace = true,
            Self::Comm | Self::Dso | Self::Symbol | Self::Time | Self::Parent => {}
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Comm => "comm",
            Self::Thread => "tid",
            Self::Process => "tgid",
            Self::Dso => "dso",
            Self::Symbol => "symbol",
            Self::SourceLine => "srcline",
            Self::SourceFile => "srcfile",
            Self::Cpu => "cpu",
            Self::Cgroup => "cgroup",
            Self::Trace => "trace",
            Self::Time => "time",
            Self::Parent => "parent",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Comm => "Command",
            Self::Thread => "    Pid:Command",
            Self::Process => "   Tgid:Command",
            Self::Dso => "Shared Object",
            Self::Symbol => "Symbol",
            Self::SourceLine => "Source:Line",
            Self::SourceFile => "Source File",
            Self::Cpu => "CPU",
            Self::Cgroup => "Cgroup",
            Self::Trace => "Trace output",
            Self::Time => "Time",
            Self::Parent => "Parent symbol",
        }
    }
}
