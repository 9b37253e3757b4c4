//! Catches what filters print, so that it can be placed among the host's own lines.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use libc::FILE;

/// glibc's `cookie_io_functions_t`.
#[repr(C)]
struct CookieFunctions {
    read: *const c_void,
    write: unsafe extern "C" fn(*mut c_void, *const c_char, usize) -> isize,
    seek: *const c_void,
    close: *const c_void,
}

unsafe extern "C" {
    static mut stdout: *mut FILE;
    fn fopencookie(cookie: *mut c_void, mode: *const c_char, io: CookieFunctions) -> *mut FILE;
    fn __fpending(stream: *mut FILE) -> usize;
}

/// Shared with the stream, which a filter's own threads may write to.
#[derive(Default)]
struct Sink {
    active: AtomicBool,
    /// Saves taking the lock when `text` is empty.
    has_text: AtomicBool,
    text: Mutex<Vec<u8>>,
}

impl Sink {
    fn text(&self) -> MutexGuard<'_, Vec<u8>> {
        self.text.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes C's `stdout` a stream whose text the host can take. It needs glibc.
///
/// `stdout` belongs to the whole process, so have one capture at a time. Make it before loading
/// filters, because C++'s `cout` keeps the stream that it first sees. The stream has no descriptor
/// and takes no wide characters.
pub struct Capture {
    sink: &'static Sink,
    /// Never closed, since loaded code may still hold it.
    stream: *mut FILE,
    previous: *mut FILE,
}

impl Capture {
    /// Replaces `stdout` until the capture is dropped. It starts inactive.
    #[expect(clippy::new_without_default, reason = "a default should not change the process")]
    pub fn new() -> Self {
        flush_stdout();
        let sink: &Sink = Box::leak(Box::default());
        let null = ptr::null();
        let functions = CookieFunctions { read: null, write, seek: null, close: null };
        // SAFETY: The cookie lives for ever, and is what `write` expects. glibc documents `stdout`
        // as a variable that may be assigned.
        unsafe {
            let stream =
                fopencookie(ptr::from_ref(sink).cast_mut().cast(), c"w".as_ptr(), functions);
            assert!(!stream.is_null(), "out of memory");
            Self { sink, stream, previous: (&raw mut stdout).replace(stream) }
        }
    }

    /// While active, what is printed is kept for [`take`](Self::take). Otherwise it goes to
    /// descriptor 1.
    pub fn set_active(&mut self, active: bool) {
        self.flush();
        self.sink.active.store(active, Ordering::Relaxed);
    }

    /// Appends what was kept since the last call.
    pub fn take(&mut self, out: &mut Vec<u8>) {
        self.flush();
        if self.sink.has_text.load(Ordering::Relaxed) {
            let mut text = self.sink.text();
            self.sink.has_text.store(false, Ordering::Relaxed);
            out.append(&mut text);
        }
    }

    fn flush(&mut self) {
        // SAFETY: The stream is open.
        unsafe {
            if __fpending(self.stream) > 0 {
                libc::fflush(self.stream);
            }
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.set_active(false);
        // SAFETY: `previous` was `stdout`, and is still open.
        unsafe { stdout = self.previous };
    }
}

unsafe extern "C" fn write(cookie: *mut c_void, bytes: *const c_char, length: usize) -> isize {
    // SAFETY: The cookie is a leaked `Sink`, and stdio passes `length` readable bytes.
    let (sink, bytes) =
        unsafe { (&*cookie.cast::<Sink>(), slice::from_raw_parts(bytes.cast::<u8>(), length)) };
    if sink.active.load(Ordering::Relaxed) {
        let mut text = sink.text();
        text.extend_from_slice(bytes);
        sink.has_text.store(true, Ordering::Relaxed);
        return length as isize;
    }
    // Rust's own handle is avoided: another thread may hold its lock while it waits for this one.
    // SAFETY: Descriptor 1 is open in a Rust program, and is not closed here.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDOUT_FILENO) });
    file.write_all(bytes).map_or(0, |()| length as isize)
}

pub(in crate::host) fn flush_stdout() {
    // SAFETY: `stdout` is an open stream.
    unsafe { libc::fflush(stdout) };
}
