//! Records of what happens to threads.

use super::RecordKind;
use super::kind::{MISC_BIT_13, MISC_BIT_14, misc_if};
use crate::Words;
use crate::bytes::{Cursor, Encoder, until_nul};

/// `PERF_RECORD_COMM`: a thread's new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comm<'a> {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The name.
    pub comm: &'a [u8],
    /// Whether `execve` caused it. Kernels before 3.16 never say so.
    pub is_exec: bool,
}

/// `PERF_RECORD_FORK` or `PERF_RECORD_EXIT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// The process.
    pub pid: i32,
    /// The parent process.
    pub ppid: i32,
    /// The thread.
    pub tid: i32,
    /// The parent thread.
    pub ptid: i32,
    /// When it happened.
    pub time: u64,
    /// `PERF_RECORD_MISC_FORK_EXEC`: the recorder found the task already running, and lists its
    /// mappings itself, so it inherits none.
    pub is_preexisting: bool,
}

/// `PERF_RECORD_SWITCH` or `PERF_RECORD_SWITCH_CPU_WIDE`. Its sample ID names the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// Whether the thread left the CPU, as opposed to getting it.
    pub is_out: bool,
    /// Whether it left while it could still run.
    pub is_preempted: bool,
    /// The process and thread on the other side of the switch, in a recording of whole CPUs.
    pub other: Option<(i32, i32)>,
}

/// `PERF_RECORD_NAMESPACES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Namespaces<'a> {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// A device and an inode for each of net, uts, ipc, pid, user, mnt and cgroup.
    pub links: Words<'a>,
}

/// `PERF_RECORD_CGROUP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cgroup<'a> {
    /// The ID that samples give.
    pub id: u64,
    /// The group's path below the root of its hierarchy.
    pub path: &'a [u8],
}

impl<'a> Comm<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>, misc: u16) -> Option<Self> {
        Some(Self {
            pid: body.i32()?,
            tid: body.i32()?,
            comm: until_nul(body.rest()),
            is_exec: misc & MISC_BIT_13 != 0,
        })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        body.i32(self.pid);
        body.i32(self.tid);
        body.aligned_text(self.comm, 8);
        misc_if(self.is_exec, MISC_BIT_13)
    }
}

impl Task {
    pub(super) fn parse(body: &mut Cursor<'_>, misc: u16) -> Option<Self> {
        Some(Self {
            pid: body.i32()?,
            ppid: body.i32()?,
            tid: body.i32()?,
            ptid: body.i32()?,
            time: body.u64()?,
            is_preexisting: misc & MISC_BIT_13 != 0,
        })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        for id in [self.pid, self.ppid, self.tid, self.ptid] {
            body.i32(id);
        }
        body.u64(self.time);
        misc_if(self.is_preexisting, MISC_BIT_13)
    }
}

impl Switch {
    pub(super) fn parse(body: &mut Cursor<'_>, kind: RecordKind, misc: u16) -> Option<Self> {
        let other = if kind == RecordKind::SWITCH_CPU_WIDE {
            Some((body.i32()?, body.i32()?))
        } else {
            None
        };
        Some(Self { is_out: misc & MISC_BIT_13 != 0, is_preempted: misc & MISC_BIT_14 != 0, other })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        if let Some((pid, tid)) = self.other {
            body.i32(pid);
            body.i32(tid);
        }
        misc_if(self.is_out, MISC_BIT_13) | misc_if(self.is_preempted, MISC_BIT_14)
    }
}

impl<'a> Namespaces<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>) -> Option<Self> {
        let (pid, tid, count) = (body.i32()?, body.i32()?, body.u64()?);
        Some(Self { pid, tid, links: Words::parse(body, count.checked_mul(2)?)? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.i32(self.pid);
        body.i32(self.tid);
        let links = self.links.chunks(2);
        body.u64(links.len() as u64);
        links.for_each(|link| link.encode(body));
    }
}

impl<'a> Cgroup<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>) -> Option<Self> {
        Some(Self { id: body.u64()?, path: until_nul(body.rest()) })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.u64(self.id);
        body.aligned_text(self.path, 8);
    }
}
