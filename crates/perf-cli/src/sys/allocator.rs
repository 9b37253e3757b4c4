//! Makes a refused allocation an error with advice, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use nix::libc;

const MESSAGE: &str = "error: out of memory. Raise the limit (`ulimit -v`, `ulimit -d`), use fewer \
    threads with --jobs 1, or read a part of the recording with --time\n";

/// The system's allocator, except that it ends the process when there is no more memory.
struct ExitWhenFull;

#[global_allocator]
static ALLOCATOR: ExitWhenFull = ExitWhenFull;

// SAFETY: Each call is passed to `System` as it came, and its result is returned as it is.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller keeps this method's conditions, which are the same.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As above.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: As above, and `memory` came from `System`.
        granted(unsafe { System.realloc(memory, layout, new_size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: As above, and `memory` came from `System`.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        exit_for_lack_of_memory();
    }
    memory
}

/// Nothing here may allocate or take a lock, so the message goes straight to the descriptor.
#[cold]
fn exit_for_lack_of_memory() -> ! {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    // Several threads run out at once, and the first speaks for them all.
    while IS_EXITING.swap(true, Ordering::Relaxed) {
        std::thread::yield_now();
    }
    // SAFETY: The pointer and the length are those of one string.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1)
    }
}
