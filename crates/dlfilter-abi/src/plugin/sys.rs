//! The filter's side of the C boundary. Its proofs trust the host to follow perf-dlfilter(1).

mod exports;
mod location;
mod sample;
mod stdout;

use std::ffi::{CStr, c_char};
use std::slice;

pub use exports::Exports;
pub use location::Location;
pub use sample::{Attr, Sample};
pub use stdout::Stdout;

/// Copies a structure of the host's. Fields that an older host lacks are zero.
///
/// # Safety
/// `T` is plain data that starts with a `u32` size, and `theirs` has that many bytes.
unsafe fn copy_sized<T: Default>(theirs: *const T) -> T {
    let mut ours = T::default();
    // SAFETY: Neither structure is shorter than `length`.
    unsafe {
        let length = size_of::<T>().min(theirs.cast::<u32>().read() as usize);
        (&raw mut ours).cast::<u8>().copy_from_nonoverlapping(theirs.cast(), length);
    }
    ours
}

/// # Safety
/// `first` is null, or points to `count` items that stay unchanged for `'a`.
unsafe fn items<'a, T>(first: *const T, count: u64) -> &'a [T] {
    // SAFETY: As the caller promises.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
/// `text` is null, or a C string that stays unchanged for `'a`.
unsafe fn text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: As the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}
