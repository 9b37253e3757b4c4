//! The C library's allocator.

#![allow(unsafe_code)]

/// glibc keeps what a busy moment has freed, so memory would stay at its highest mark for good.
pub(crate) fn return_free_memory() {
    // SAFETY: It takes the allocator's own locks, and touches only memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
