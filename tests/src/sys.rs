//! The system call that tells whether this user may open events.
//!
//! It does not go through `perf-events`, so that a fault there fails tests instead of skipping them.
#![allow(unsafe_code)]

pub(crate) mod child;

use std::os::fd::{FromRawFd, OwnedFd};

/// Whether this process may count its own time in user space.
pub(crate) fn can_open_perf_event() -> bool {
    #[repr(C)]
    struct FirstAttr {
        kind: u32,
        size: u32,
        config_to_read_format: [u64; 4],
        flags: u64,
        rest: [u64; 2],
    }
    const PERF_TYPE_SOFTWARE: u32 = 1;
    const PERF_FLAG_FD_CLOEXEC: libc::c_ulong = 8;
    // C lays out bit fields from the other end on big-endian machines.
    const EXCLUDE_KERNEL: u64 = 1 << if cfg!(target_endian = "big") { 63 - 5 } else { 5 };

    let attr = FirstAttr {
        kind: PERF_TYPE_SOFTWARE,
        size: size_of::<FirstAttr>() as u32,
        config_to_read_format: [0; 4],
        flags: EXCLUDE_KERNEL,
        rest: [0; 2],
    };
    // SAFETY: `attr` is the 64-byte first version of `perf_event_attr`, states that size, and
    // outlives the call. The other arguments are plain numbers.
    let fd = unsafe {
        libc::syscall(libc::SYS_perf_event_open, &raw const attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)
    };
    if fd >= 0 {
        // SAFETY: the call has just made this descriptor, and nothing else owns it.
        drop(unsafe { OwnedFd::from_raw_fd(fd as i32) });
    }
    fd >= 0
}
