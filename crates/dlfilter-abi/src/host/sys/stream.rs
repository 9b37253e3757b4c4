//! The one stream that stands in for C's `stdout`, and whose text is whose.
//!
//! `stdout` belongs to the process, but any number of threads may run filters. So all captures share
//! a stream, which gives text to the capture of the thread that wrote it. A buffer would mix the
//! threads' text, so the stream has one only until two threads run filters at once.
//!
//! The stream's own lock is taken before [`ROUTES`], as stdio holds it when it calls [`write`].

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{ptr, slice};

use libc::{FILE, pthread_t};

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
    fn flockfile(stream: *mut FILE);
    fn funlockfile(stream: *mut FILE);
}

static ROUTES: Mutex<Routes> =
    Mutex::new(Routes { users: Vec::new(), sinks: Vec::new(), replaced: None });

pub(super) struct Routes {
    /// The thread of each [`StdoutUser`].
    users: Vec<pthread_t>,
    /// One for each capture, oldest first.
    sinks: Vec<Sink>,
    /// What `stdout` was, while there are any.
    replaced: Option<AtomicPtr<FILE>>,
}

/// What has been printed for one capture.
pub(super) struct Sink {
    thread: pthread_t,
    pub(super) is_active: bool,
    pub(super) text: Vec<u8>,
    /// Saves its capture from taking the lock when `text` is empty, and tells which capture that is.
    has_text: Arc<AtomicBool>,
}

/// Says that what this thread prints is not meant for another thread's capture.
pub(in crate::host) struct StdoutUser(pthread_t);

impl StdoutUser {
    pub(in crate::host) fn new() -> Self {
        let (thread, stream) = (this_thread(), stream());
        // SAFETY: The stream is open. While it is locked nobody adds to its buffer, so that is empty
        // when the routes change, and when it is given up.
        unsafe {
            flockfile(stream);
            libc::fflush(stream);
            let mut routes = routes();
            routes.users.push(thread);
            let is_alone = routes.are_all_on(thread);
            drop(routes);
            if !is_alone {
                libc::setvbuf(stream, ptr::null_mut(), libc::_IONBF, 0);
            }
            funlockfile(stream);
        }
        Self(thread)
    }
}

impl Drop for StdoutUser {
    fn drop(&mut self) {
        let users = &mut routes().users;
        if let Some(position) = users.iter().position(|&thread| thread == self.0) {
            users.swap_remove(position);
        }
    }
}

impl Routes {
    /// Adds an inactive sink for this thread. The first replaces `stdout`.
    pub(super) fn add_sink(&mut self, has_text: Arc<AtomicBool>) {
        self.sinks.push(Sink {
            thread: this_thread(),
            is_active: false,
            text: Vec::new(),
            has_text,
        });
        if self.replaced.is_none() {
            self.replaced = Some(stdout_variable().swap(stream(), Ordering::AcqRel).into());
        }
    }

    /// The last to go puts `stdout` back.
    pub(super) fn remove_sink(&mut self, has_text: &Arc<AtomicBool>) {
        self.sinks.retain(|sink| !Arc::ptr_eq(&sink.has_text, has_text));
        if self.sinks.is_empty()
            && let Some(replaced) = self.replaced.take()
        {
            stdout_variable().store(replaced.into_inner(), Ordering::Release);
        }
    }

    pub(super) fn sink(&mut self, has_text: &Arc<AtomicBool>) -> Option<&mut Sink> {
        self.sinks.iter_mut().find(|sink| Arc::ptr_eq(&sink.has_text, has_text))
    }

    /// A thread with no capture may be one of a filter's own. Whose is known only if there is one host.
    fn sink_of_writer(&mut self, writer: pthread_t) -> Option<&mut Sink> {
        match self.sinks.iter().rposition(|sink| sink.thread == writer) {
            Some(position) => self.sinks.get_mut(position),
            None if self.are_all_on(self.sinks.last()?.thread) => self.sinks.last_mut(),
            None => None,
        }
    }

    fn are_all_on(&self, thread: pthread_t) -> bool {
        self.users.iter().all(|&user| user == thread)
    }
}

pub(super) fn routes() -> MutexGuard<'static, Routes> {
    ROUTES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It is never closed, since loaded code may still hold it.
pub(super) fn stream() -> *mut FILE {
    static STREAM: OnceLock<AtomicPtr<FILE>> = OnceLock::new();
    let open = || {
        let null = ptr::null();
        let functions = CookieFunctions { read: null, write, seek: null, close: null };
        // SAFETY: The mode is a C string, and `write` needs no cookie.
        let stream = unsafe { fopencookie(ptr::null_mut(), c"w".as_ptr(), functions) };
        assert!(!stream.is_null(), "out of memory");
        AtomicPtr::new(stream)
    };
    STREAM.get_or_init(open).load(Ordering::Relaxed)
}

/// Flushes our stream too, as C++'s `cout` keeps it after a capture.
pub(in crate::host) fn flush_stdout() {
    for stream in [stdout_variable().load(Ordering::Acquire), stream()] {
        // SAFETY: Both streams are open.
        unsafe { libc::fflush(stream) };
    }
}

/// C code on another thread may find either stream in it, and both stay open.
fn stdout_variable() -> &'static AtomicPtr<FILE> {
    // SAFETY: It is an aligned pointer that lives for ever, and glibc documents that it may be assigned.
    unsafe { AtomicPtr::from_ptr(&raw mut stdout) }
}

fn this_thread() -> pthread_t {
    // SAFETY: It has no conditions.
    unsafe { libc::pthread_self() }
}

unsafe extern "C" fn write(_cookie: *mut c_void, bytes: *const c_char, length: usize) -> isize {
    // SAFETY: stdio passes `length` readable bytes.
    let bytes = unsafe { slice::from_raw_parts(bytes.cast::<u8>(), length) };
    if let Some(sink) = routes().sink_of_writer(this_thread()).filter(|sink| sink.is_active) {
        sink.text.extend_from_slice(bytes);
        sink.has_text.store(true, Ordering::Relaxed);
        return length as isize;
    }
    // Rust's own handle is avoided: another thread may hold its lock while it waits for this one.
    // SAFETY: Descriptor 1 is open in a Rust program, and is not closed here.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDOUT_FILENO) });
    file.write_all(bytes).map_or(0, |()| length as isize)
}
