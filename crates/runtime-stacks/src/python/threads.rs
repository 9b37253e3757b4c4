//! Finds out which thread a `pthread_t` is. CPython knows that itself only from 3.11, and not after a fork.

use foldhash::HashMap;

use crate::memory::Memory;
use crate::process::Process;

/// Where glibc's and musl's `struct pthread` have the kernel's number.
const NUMBER_OFFSETS: [u32; 2] =
    if cfg!(target_arch = "x86_64") { [0x2d0, 0x30] } else { [0xd0, 0x20] };

#[derive(Default)]
pub(super) struct Threads {
    /// Our numbers, by those that the process has for them.
    numbers: HashMap<i32, i32>,
}

impl Threads {
    pub(super) fn number_of(&mut self, process: &Process, pthread: u64) -> Option<i32> {
        let candidates = NUMBER_OFFSETS.map(|offset| process.memory.i32(pthread, offset));
        let find = |numbers: &HashMap<_, _>| {
            candidates.iter().find_map(|&own| numbers.get(&own?).copied())
        };
        find(&self.numbers).or_else(|| {
            let known: HashMap<_, _> = self.numbers.drain().map(|(own, tid)| (tid, own)).collect();
            let own_number = |tid| known.get(&tid).copied().or_else(|| process.own_number(tid));
            self.numbers =
                process.threads().filter_map(|tid| Some((own_number(tid)?, tid))).collect();
            find(&self.numbers)
        })
    }
}
