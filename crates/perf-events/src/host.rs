//! What this machine offers, and what this user may do on it.

use std::path::Path;
use std::str::FromStr;
use std::{fs, io};

use perfdata_format::{Attr, AttrFlags, EventKind, ReadFormat, SampleType};
use rustix::thread::CapabilitySet;

use crate::{Counter, CpuList, Refusal, Scope};

const ONLINE_CPUS: &str = "/sys/devices/system/cpu/online";
const PARANOID: &str = "/proc/sys/kernel/perf_event_paranoid";

/// The facts that a plan depends on. To make some up, start from `Host::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Host {
    /// The CPUs that are running.
    pub online_cpus: CpuList,
    /// Bytes in a page of memory.
    pub page_size: usize,
    /// `kernel.perf_event_paranoid`.
    pub paranoid: i32,
    /// `kernel.perf_event_max_sample_rate`, in samples a second.
    pub max_sample_rate: u64,
    /// `kernel.perf_event_max_stack`, in frames.
    pub max_stack: u32,
    /// Whether the paranoid level is waived, by `CAP_PERFMON` or `CAP_SYS_ADMIN`.
    pub privileged: bool,
    /// Whether ring buffers may be of any size, by `CAP_IPC_LOCK` or a paranoid level of -1.
    pub unlimited_buffers: bool,
    /// The later additions to perf_event_open(2) that the kernel has.
    pub features: KernelFeatures,
}

/// Parts of the interface that kernels still in use may lack.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct KernelFeatures {
    /// A choice of clock (Linux 4.1).
    pub clocks: bool,
    /// Records of BPF programs and their symbols (5.1).
    pub bpf_events: bool,
    /// Build IDs in mapping records (5.12).
    pub build_ids: bool,
    /// Weights in three parts (5.12).
    pub weight_struct: bool,
    /// A count of lost samples with a counter's value (6.0).
    pub lost_counts: bool,
    /// Counter values in the samples of an inherited event (6.12).
    pub inherited_reads: bool,
}

/// The machine cannot be examined.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot read {path}; check that /proc and /sys are mounted, and that the kernel was built \
     with CONFIG_PERF_EVENTS"
)]
pub struct HostError {
    path: &'static str,
    source: io::Error,
}

impl Host {
    /// Examines the running machine.
    pub fn detect() -> Result<Self, HostError> {
        let capabilities = rustix::thread::capabilities(None).map(|sets| sets.effective);
        let has = |any| capabilities.is_ok_and(|held| held.intersects(any));
        let paranoid = setting(PARANOID)?;
        Ok(Self {
            online_cpus: setting(ONLINE_CPUS)?,
            page_size: rustix::param::page_size(),
            paranoid,
            max_sample_rate: setting("/proc/sys/kernel/perf_event_max_sample_rate")?,
            max_stack: setting("/proc/sys/kernel/perf_event_max_stack")?,
            privileged: has(CapabilitySet::PERFMON | CapabilitySet::SYS_ADMIN),
            unlimited_buffers: has(CapabilitySet::IPC_LOCK) || paranoid < 0,
            features: KernelFeatures::probe(),
        })
    }

    /// Whether this user may watch whole CPUs, and not only processes.
    pub fn may_watch_cpus(&self) -> bool {
        self.privileged || self.paranoid <= 0
    }
}

fn setting<T>(path: &'static str) -> Result<T, HostError>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    fs::read_to_string(Path::new(path))
        .and_then(|text| text.trim().parse().map_err(io::Error::other))
        .map_err(|source| HostError { path, source })
}

impl KernelFeatures {
    /// What a current kernel has.
    pub const ALL: Self = Self {
        clocks: true,
        bpf_events: true,
        build_ids: true,
        weight_struct: true,
        lost_counts: true,
        inherited_reads: true,
    };

    /// Asks the kernel, since distributions add features to old version numbers.
    fn probe() -> Self {
        Self {
            clocks: understands(|attr| attr.flags |= AttrFlags::USE_CLOCKID),
            bpf_events: understands(|attr| attr.flags |= AttrFlags::BPF_EVENT),
            build_ids: understands(|attr| attr.flags |= AttrFlags::BUILD_ID),
            weight_struct: understands(|attr| attr.sample_type = SampleType::WEIGHT_STRUCT),
            lost_counts: understands(|attr| attr.read_format = ReadFormat::LOST),
            inherited_reads: understands(|attr| {
                attr.flags |= AttrFlags::INHERIT;
                attr.sample_type = SampleType::READ | SampleType::TID;
            }),
        }
    }
}

/// Tries a setting on a disabled event of the calling thread that counts nothing.
fn understands(set: impl FnOnce(&mut Attr)) -> bool {
    let mut attr = Attr::default();
    attr.kind = EventKind::SOFTWARE;
    attr.config = perf_event_open_sys::bindings::PERF_COUNT_SW_DUMMY.into();
    attr.flags = AttrFlags::DISABLED | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
    set(&mut attr);
    let opened = Counter::open(&attr, Scope::Thread { tid: 0, cpu: None }, None);
    !opened.is_err_and(|error| error.refusal() == Refusal::Invalid)
}
