//! The threads that were already in a futex wait when a live analysis began.

use std::collections::BTreeMap;

use perf_record::Target;

use super::futex::FutexCall;
use crate::lock::waiter::Waiter;
use crate::sleepers;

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
    /// The target's events must be on by now.
    pub(in crate::lock) fn of(target: &Target) -> Self {
        let since = sleepers::now();
        let in_futex = sleepers::Sleeper::all_of(target).into_iter().filter_map(Sleeper::in_futex);
        Self { since, by_tid: in_futex.map(|sleeper| (sleeper.thread.tid, sleeper)).collect() }
    }
}

impl Sleeper {
    fn in_futex(sleeper: sleepers::Sleeper) -> Option<Self> {
        let [address, op, value, _, second_address, _] = sleeper.arguments;
        let call = FutexCall { address, op: op as u32, value: value as u32, second_address };
        let thread =
            Waiter { pid: sleeper.pid, tid: sleeper.tid, birth: 0, comm: sleeper.comm.into() };
        let instruction = sleeper.instruction;
        (sleeper.number == nix::libc::SYS_futex).then_some(Self { thread, call, instruction })
    }
}
