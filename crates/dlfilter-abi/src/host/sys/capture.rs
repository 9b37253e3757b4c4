//! Catches what filters print, so that it can be placed among the host's own lines.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::FILE;

use super::stream::{StdoutUser, flush_stdout, routes, stream};

unsafe extern "C" {
    fn __fpending(stream: *mut FILE) -> usize;
}

/// Makes C's `stdout` a stream whose text the host can take. It needs glibc.
///
/// Each thread may have a capture, which gets what is printed on that thread. What a filter's own
/// threads print is caught only while no other thread has a capture or a filter.
///
/// Make it before loading filters, because C++'s `cout` keeps the stream that it first sees. The
/// stream has no descriptor and takes no wide characters.
pub struct Capture {
    has_text: Arc<AtomicBool>,
    stream: *mut FILE,
    _user: StdoutUser,
}

impl Capture {
    /// Replaces `stdout` until the process's last capture is dropped. It starts inactive.
    #[expect(clippy::new_without_default, reason = "a default should not change the process")]
    pub fn new() -> Self {
        let user = StdoutUser::new();
        flush_stdout();
        let has_text = Arc::default();
        routes().add_sink(Arc::clone(&has_text));
        Self { has_text, stream: stream(), _user: user }
    }

    /// While active, what is printed is kept for [`take`](Self::take). Otherwise it goes to
    /// descriptor 1.
    pub fn set_active(&mut self, active: bool) {
        self.flush();
        if let Some(sink) = routes().sink(&self.has_text) {
            sink.is_active = active;
        }
    }

    /// Appends what was kept since the last call.
    pub fn take(&mut self, out: &mut Vec<u8>) {
        self.flush();
        if self.has_text.load(Ordering::Relaxed)
            && let Some(sink) = routes().sink(&self.has_text)
        {
            self.has_text.store(false, Ordering::Relaxed);
            out.append(&mut sink.text);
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
        self.flush();
        routes().remove_sink(&self.has_text);
    }
}
