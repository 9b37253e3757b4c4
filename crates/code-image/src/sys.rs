//! File mapping.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, mem, ptr};

use memmap2::Mmap;

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: The mapping is read-only, and is only read as plain bytes with checked bounds. Like
    // the dynamic loader, we rely on binaries being replaced rather than rewritten while mapped;
    // no process can enforce that, and truncation would raise SIGBUS.
    unsafe { Mmap::map(file) }
}

pub(crate) fn release(mapping: &Mmap) {
    // SAFETY: The mapping is a shared, read-only one of a file (see `map`), so a page that is read
    // again has the same contents, even for a borrow that is live.
    let _ = unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}

static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);

/// From now on, what has been cut off a mapped file reads as zeros and raises no `SIGBUS`.
///
/// This is for a process that must outlast other people's files. It replaces the signal's handler.
#[doc(hidden)]
pub fn survive_truncation() {
    // SAFETY: Zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks.
    unsafe {
        PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, Ordering::Relaxed);
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = map_zeros as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
    }
}

extern "C" fn map_zeros(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    let size = PAGE_SIZE.load(Ordering::Relaxed);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    // SAFETY: The kernel passes a valid `info`. `BUS_ADRERR` means that the page has nothing behind
    // it, so nothing is lost by replacing it. These are plain system calls, which take no lock.
    unsafe {
        let page = (*info).si_addr().map_addr(|address| address & !(size - 1));
        if (*info).si_code != libc::BUS_ADRERR
            || libc::mmap(page, size, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED
        {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
