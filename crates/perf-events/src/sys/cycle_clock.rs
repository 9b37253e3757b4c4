//! The processor's own clock, which stamps its traces.

use std::mem::offset_of;
use std::sync::atomic::{Ordering, fence};

use perf_event_open_sys::bindings::perf_event_mmap_page;
use perfdata_format::TimeConversion;

use super::RingMemory;

/// The word that begins with `lock`, which the kernel raises before and after each change.
const SEQUENCE: usize = offset_of!(perf_event_mmap_page, lock);
const CAPABILITIES: usize = offset_of!(perf_event_mmap_page, __bindgen_anon_1);
/// The word of `pmc_width`, `time_shift` and `time_mult`.
const SCALE: usize = offset_of!(perf_event_mmap_page, pmc_width);
const ZERO: usize = offset_of!(perf_event_mmap_page, time_zero);
const CYCLES: usize = offset_of!(perf_event_mmap_page, time_cycles);
const MASK: usize = offset_of!(perf_event_mmap_page, time_mask);

/// Places among the bit fields of the capabilities.
const CAP_USER_TIME_ZERO: u32 = 4;
const CAP_USER_TIME_SHORT: u32 = 5;

/// How that clock gives the times of records, if the kernel says.
pub(crate) fn time_conversion(ring: &RingMemory) -> Option<TimeConversion> {
    loop {
        let sequence = ring.control_word::<SEQUENCE>().load(Ordering::Acquire);
        let conversion = read_fields(ring);
        fence(Ordering::Acquire);
        let [a, b, c, d, ..] = sequence.to_ne_bytes();
        let is_changing = u32::from_ne_bytes([a, b, c, d]) % 2 == 1;
        if !is_changing && ring.control_word::<SEQUENCE>().load(Ordering::Relaxed) == sequence {
            return conversion;
        }
    }
}

fn read_fields(ring: &RingMemory) -> Option<TimeConversion> {
    let capabilities = ring.control_word::<CAPABILITIES>().load(Ordering::Relaxed);
    let has = |place: u32| {
        let bit = if cfg!(target_endian = "big") { 63 - place } else { place };
        capabilities >> bit & 1 == 1
    };
    let [_, _, a, b, c, d, e, f] =
        ring.control_word::<SCALE>().load(Ordering::Relaxed).to_ne_bytes();
    has(CAP_USER_TIME_ZERO).then(|| TimeConversion {
        time_shift: u16::from_ne_bytes([a, b]).into(),
        time_mult: u32::from_ne_bytes([c, d, e, f]).into(),
        time_zero: ring.control_word::<ZERO>().load(Ordering::Relaxed),
        time_cycles: ring.control_word::<CYCLES>().load(Ordering::Relaxed),
        time_mask: ring.control_word::<MASK>().load(Ordering::Relaxed),
        is_short: has(CAP_USER_TIME_SHORT),
    })
}

/// x86's time stamp counter, of which a trace has only the low 56 bits. Elsewhere it is 0.
#[doc(hidden)]
pub fn time_stamp_counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
