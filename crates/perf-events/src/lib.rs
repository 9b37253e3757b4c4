//! The kernel's performance events: which PMUs there are, what this user may do, opening an
//! event, and reading its ring buffer.
//!
//! The caller supplies a [`perfdata_format::Attr`]. Turning an event's name into one is the job
//! of `event-spec`, and decoding the records is the job of `perfdata-format`.
//!
//! ```no_run
//! use perf_events::{Counter, Scope, Workload};
//! use perfdata_format::{Attr, AttrFlags, EventKind};
//!
//! let mut page_faults = Attr::default();
//! page_faults.kind = EventKind::SOFTWARE;
//! page_faults.config = 2;
//! page_faults.flags = AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC | AttrFlags::EXCLUDE_KERNEL;
//!
//! let mut workload = Workload::hold(std::process::Command::new("true"))?;
//! let scope = Scope::Thread { tid: workload.pid(), cpu: None };
//! let counter = Counter::open(&page_faults, scope, None)?;
//! workload.release()?;
//! workload.wait()?;
//! assert!(counter.read()?.value > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aux_area;
mod cgroup;
mod counter;
mod cpu_list;
mod doctor;
mod host;
mod kernel;
mod open_error;
mod pmu;
mod processor;
mod ring;
#[allow(unsafe_code)]
mod sys;
mod topology;
mod uprobe;
mod workload;

#[doc(hidden)]
pub use aux_area::AuxArea;
pub use cgroup::{Cgroup, CgroupError};
pub use counter::{Counter, Reading, Scope};
pub use cpu_list::{CpuList, CpuListError};
pub use doctor::{Check, Diagnosis, Verdict};
pub use host::{Host, HostError, KernelFeatures, page_size};
pub use kernel::KernelFiles;
pub use open_error::{OpenError, Refusal};
#[doc(hidden)]
pub use pmu::TraceKind;
pub use pmu::{Pmu, TermFormat, pmu_family};
pub use processor::Processor;
pub use ring::Ring;
#[doc(hidden)]
pub use sys::time_stamp_counter;
pub use topology::{Position, Topology};
pub use uprobe::hold_uprobe;
pub use workload::{Workload, WorkloadError};
