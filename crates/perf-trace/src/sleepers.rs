//! The threads that were already in a system call when a live analysis began.
//!
//! A process that is stuck makes no calls, so only `/proc` can tell what it waits in.

use std::fs;
use std::time::Duration;

use event_targets::procfs;
use nix::time::ClockId;
use perf_record::Target;

#[derive(Debug)]
pub(crate) struct Sleeper {
    pub(crate) pid: i32,
    pub(crate) tid: i32,
    pub(crate) comm: Vec<u8>,
    pub(crate) number: i64,
    pub(crate) arguments: [u64; 6],
    pub(crate) instruction: u64,
}

impl Sleeper {
    /// Looks at the target's threads, whose events must be on by now. Those that this user may not
    /// look at are passed over.
    pub(crate) fn all_of(target: &Target) -> Vec<Self> {
        let tids = match target {
            Target::Processes(pids) => pids.iter().copied().flat_map(procfs::threads).collect(),
            Target::Threads(tids) => tids.clone(),
            _ => Vec::new(),
        };
        tids.into_iter().filter_map(Self::read).collect()
    }

    /// Whether its call has a number of the 32-bit kind. A 64-bit C library is far up.
    pub(crate) fn is_32_bit(&self) -> bool {
        u32::try_from(self.instruction).is_ok()
    }

    /// `syscall` has the call's number, its six arguments, the stack pointer and the instruction.
    fn read(tid: u32) -> Option<Self> {
        let path = |file: &str| format!("/proc/{tid}/task/{tid}/{file}");
        let call = procfs::text(&path("syscall"));
        let (number, rest) = call.split_once(' ')?;
        let words = Vec::from_iter(rest.split_whitespace().map_while(procfs::hexadecimal));
        let (&arguments, &[_, instruction]) = words.split_first_chunk()? else { return None };
        Some(Self {
            pid: procfs::field(&procfs::text(&path("status")), "Tgid")?.parse().ok()?,
            tid: tid.cast_signed(),
            comm: fs::read(path("comm")).ok()?.strip_suffix(b"\n")?.to_vec(),
            number: number.parse().ok()?,
            arguments,
            instruction,
        })
    }
}

/// The time on the clock of a live recording, and of eBPF programs.
pub(crate) fn now() -> u64 {
    let time = ClockId::CLOCK_MONOTONIC.now().map(Duration::from);
    time.map_or(0, |time| time.as_nanos() as u64)
}
