//! Which subjects there are, and what each takes to make.

use std::path::Path;

use anyhow::Result;

use super::maker::Maker;
use super::{Subject, code, hardware, jit, recordings, settings, text};
use crate::{Arch, Need};

/// Subjects that need the same tools.
#[derive(Clone, Copy, Debug)]
pub enum Family {
    /// Recordings of a timer: a file, a pipe, compressed, and with copied stacks.
    Recordings,
    /// Recordings of tracepoints.
    Tracepoints,
    /// A recording of the scheduler.
    Scheduler,
    /// A recording of system calls, switches and futex waits.
    Analyses,
    /// The programs that recordings and probes lead to.
    Code,
    /// A stripped Go program, whose own table names and unwinds its functions.
    Go,
    /// A jitdump, the recording that leads to it, and a perf map.
    Jit,
    /// eBPF objects, which are opened and never loaded.
    Objects,
    /// Probes, events and filters as they are typed. They are resolved, and never placed.
    Text,
    /// The three files of a data set, without their checksums, as another program would write them.
    DataSets,
    /// Recordings of Intel PT, and the code that they are decoded with.
    Traces,
    /// Recordings of memory accesses: as samples, and as a trace of Arm SPE.
    Accesses,
    /// A recording of branch stacks, and the code between its branches.
    Branches,
    /// `~/.perfconfig`, and the makers' tables of events and metrics.
    Settings,
}

impl Family {
    /// Each of them.
    pub const ALL: [Self; 14] = [
        Self::Recordings,
        Self::Tracepoints,
        Self::Scheduler,
        Self::Analyses,
        Self::Code,
        Self::Go,
        Self::Jit,
        Self::Objects,
        Self::Text,
        Self::DataSets,
        Self::Traces,
        Self::Accesses,
        Self::Branches,
        Self::Settings,
    ];

    /// What it takes to make its sound input.
    pub fn needs(self) -> &'static [Need] {
        match self {
            Self::Code => &[Need::PerfEvents, Need::CCompiler, Need::CxxCompiler],
            Self::Go => &[Need::PerfEvents, Need::Go],
            Self::Tracepoints | Self::DataSets => &[Need::Tracepoints, Need::CCompiler],
            Self::Scheduler => &[],
            Self::Analyses => &[Need::Root, Need::Tracepoints, Need::CCompiler],
            Self::Objects => &[Need::Clang],
            Self::Traces | Self::Branches => &[Need::CCompiler, Need::Host(Arch::Amd64)],
            Self::Accesses => &[Need::CCompiler],
            Self::Recordings | Self::Jit | Self::Text | Self::Settings => {
                &[Need::PerfEvents, Need::CCompiler]
            }
        }
    }

    pub(in crate::mutation) fn subjects(self, program: &Path) -> Result<Vec<Subject>> {
        let maker = &Maker::new(program);
        match self {
            Self::Recordings => recordings::of_timers(maker),
            Self::Tracepoints => recordings::of_tracepoints(maker),
            Self::Scheduler => recordings::of_scheduler(maker),
            Self::Analyses => recordings::for_analyses(maker),
            Self::Code => code::programs(maker),
            Self::Go => code::go_program(maker),
            Self::Jit => jit::descriptions(maker),
            Self::Objects => code::ebpf_objects(maker),
            Self::Text => text::arguments(),
            Self::DataSets => recordings::data_set(maker),
            Self::Traces => hardware::instruction_traces(maker),
            Self::Accesses => hardware::memory_accesses(),
            Self::Branches => hardware::branch_stacks(maker),
            Self::Settings => settings::files(maker),
        }
    }
}
