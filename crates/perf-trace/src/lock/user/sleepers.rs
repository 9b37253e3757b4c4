//! The threads that were already in a futex wait when a live analysis began.
//!
//! A process that is deadlocked makes no calls, so only `/proc` can tell of its waits.

use std::collections::BTreeMap;
use std::fs;

use nix::time::ClockId;
use perf_record::Target;

use super::futex::FutexCall;
use crate::lock::waiter::Waiter;

#[derive(Default)]
pub(in crate::lock) struct Sleepers {
    pub(super) since: u64,
    pub(super) by_tid: BTreeMap<i32, Sleeper>,
}

pub(super) struct Sleeper {
    pub(super) thread: Waiter,
    pub(super) call: FutexCall,
    pub(super) instruction: u64,
}

impl Sleepers {
    /// Looks at the target's threads, whose events must be on by now. Those that this user may not
    /// look at are passed over.
    pub(in crate::lock) fn of(target: &Target) -> Self {
        let since = now();
        let tids = match target {
            Target::Processes(pids) => pids.iter().flat_map(|&pid| threads_of(pid)).collect(),
            Target::Threads(tids) => tids.clone(),
            _ => Vec::new(),
        };
        let sleepers = tids.into_iter().filter_map(Sleeper::read);
        Self { since, by_tid: sleepers.map(|sleeper| (sleeper.thread.tid, sleeper)).collect() }
    }
}

impl Sleeper {
    /// `syscall` has the call's number, its six arguments, the stack pointer and the instruction.
    fn read(tid: u32) -> Option<Self> {
        let read = |file: &str| fs::read(format!("/proc/{tid}/task/{tid}/{file}")).ok();
        let text = String::from_utf8(read("syscall")?).ok()?;
        let (number, rest) = text.split_once(' ')?;
        let number_in = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let words: Vec<_> = rest.split_whitespace().map_while(number_in).collect();
        let &[address, op, value, _, second_address, _, _, instruction] = &words[..] else {
            return None;
        };
        if number.parse() != Ok(nix::libc::SYS_futex) {
            return None;
        }
        let status = read("status")?;
        let status = String::from_utf8_lossy(&status);
        let pid =
            status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
        let call = FutexCall { address, op: op as u32, value: value as u32, second_address };
        let comm = read("comm")?.trim_ascii_end().into();
        Some(Self { thread: Waiter { pid, tid: tid as i32, birth: 0, comm }, call, instruction })
    }
}

/// The time on the clock of a live recording.
pub(super) fn now() -> u64 {
    let time = ClockId::CLOCK_MONOTONIC.now().map(std::time::Duration::from);
    time.map_or(0, |time| time.as_nanos() as u64)
}

fn threads_of(pid: u32) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
