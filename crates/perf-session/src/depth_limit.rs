//! Tells a chain that was cut at its limit of frames, which the kernel does not mark.

use perfdata_format::Attr;

use crate::frames::LOWEST_MARK;
use crate::{Frame, Sample};

/// `kernel.perf_event_max_stack` as the kernel sets it.
const USUAL_LIMIT: u16 = 127;
/// Above `main` a chain has at most the C library's two frames and `_start`.
const START_UP_FRAMES: usize = 4;
/// The functions that a program's or thread's own code is called from.
const STARTERS: [&[u8]; 8] = [
    b"main",
    b"_start",
    b"__libc_start_main",
    b"__libc_start_call_main",
    b"start_thread",
    b"runtime.goexit.abi0",
    b"ret_from_fork",
    b"ret_from_fork_asm",
];

/// The most frames that a chain of this event can have.
pub(crate) fn of(attr: &Attr) -> u16 {
    if attr.sample_max_stack == 0 { USUAL_LIMIT } else { attr.sample_max_stack }
}

/// Whether the chain is as long as it may be, and has not reached the start of its thread.
#[inline]
pub(crate) fn has_cut(sample: &Sample<'_>) -> bool {
    let limit = usize::from(of(&sample.event.attr));
    let Some(chain) = sample.fields.callchain.filter(|chain| chain.len() >= limit) else {
        return false;
    };
    chain.iter().filter(|&word| word < LOWEST_MARK).count() == limit && !reaches_start(sample)
}

fn reaches_start(sample: &Sample<'_>) -> bool {
    let chain = sample.fields.callchain.unwrap_or_default();
    let is_starter = |address| {
        let frame = Frame { is_return: true, ..sample.frame_at(address) };
        let symbol = sample.locate(frame).and_then(|place| place.symbol());
        symbol.is_some_and(|symbol| STARTERS.contains(&symbol.name))
    };
    chain.iter().rev().take(START_UP_FRAMES).any(is_starter)
}
