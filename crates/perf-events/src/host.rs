//! What this machine offers, and what this user may do on it.

use std::path::PathBuf;
use std::str::FromStr;
use std::{fs, io};

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{SysconfVar, sysconf};
use perfdata_format::{Attr, AttrFlags, EventKind, ReadFormat, SampleType};
use rustix::thread::CapabilitySet;

use crate::{Counter, CpuList, KernelFiles, OpenError, Refusal, Scope};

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
    /// Otherwise, the bytes that they may take on each CPU: `kernel.perf_event_mlock_kb`, which the
    /// user's processes share, and a share of this one's limit on locked memory.
    pub buffer_allowance: u64,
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
    "cannot read {}; check that /proc and /sys are mounted, and that the kernel was built with \
     CONFIG_PERF_EVENTS",
    path.display()
)]
pub struct HostError {
    path: PathBuf,
    source: io::Error,
}

impl Host {
    /// Examines the running machine.
    pub fn detect() -> Result<Self, HostError> {
        let capabilities = rustix::thread::capabilities(None).map(|sets| sets.effective);
        let counts = is_in_first_user_namespace();
        let has = |any| counts && capabilities.is_ok_and(|held| held.intersects(any));
        let paranoid = setting(PARANOID)?;
        let online_cpus: CpuList = setting(ONLINE_CPUS)?;
        let shared_kb: u64 = setting("/proc/sys/kernel/perf_event_mlock_kb")?;
        let own: u64 = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft as _);
        let own_share = own / online_cpus.iter().len().max(1) as u64;
        Ok(Self {
            online_cpus,
            page_size: page_size(),
            paranoid,
            max_sample_rate: setting("/proc/sys/kernel/perf_event_max_sample_rate")?,
            max_stack: setting("/proc/sys/kernel/perf_event_max_stack")?,
            privileged: has(CapabilitySet::PERFMON | CapabilitySet::SYS_ADMIN),
            unlimited_buffers: has(CapabilitySet::IPC_LOCK) || paranoid < 0,
            buffer_allowance: own_share.saturating_add(shared_kb.saturating_mul(1024)),
            features: KernelFeatures::probe(),
        })
    }

    /// Whether this user may watch whole CPUs, and not only processes.
    pub fn may_watch_cpus(&self) -> bool {
        self.privileged || self.paranoid <= 0
    }
}

/// Bytes in a page of memory.
#[doc(hidden)]
pub fn page_size() -> usize {
    let size = sysconf(SysconfVar::PAGE_SIZE).ok().flatten();
    size.expect("Linux gives every process its page size") as usize
}

/// The root of any other, as in a rootless container, has capabilities that events take no heed of.
fn is_in_first_user_namespace() -> bool {
    let maps_everyone = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
    fs::read_to_string("/proc/self/uid_map").map_or(true, maps_everyone)
}

pub(crate) fn setting<T>(usual_path: &str) -> Result<T, HostError>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let path = KernelFiles::of_this_machine().path(usual_path);
    fs::read_to_string(&path)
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

fn understands(set: impl FnOnce(&mut Attr)) -> bool {
    !try_event(set).is_err_and(|error| error.refusal() == Refusal::Invalid)
}

/// Tries a setting on a disabled event of the calling thread that counts nothing.
pub(crate) fn try_event(set: impl FnOnce(&mut Attr)) -> Result<Counter, OpenError> {
    let mut attr = Attr::default();
    attr.kind = EventKind::SOFTWARE;
    attr.config = perf_event_open_sys::bindings::PERF_COUNT_SW_DUMMY.into();
    attr.flags = AttrFlags::DISABLED | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
    set(&mut attr);
    Counter::open(&attr, Scope::Thread { tid: 0, cpu: None }, None)
}
