//! Runs a live recorder and the reader of its records side by side.

use std::os::fd::BorrowedFd;
use std::{panic, thread};

use crate::{Ending, Error, LiveRecorder};

impl LiveRecorder<'_> {
    /// [Runs](Self::run) the recorder on this thread and `read` on another, and waits for both.
    /// `read` should consume the records, which end when the recorder does.
    ///
    /// Both results are given, as what was read before the recorder failed may still be of use.
    pub fn run_with_reader<T: Send>(
        self,
        stop: Option<BorrowedFd<'_>>,
        read: impl FnOnce() -> T + Send,
    ) -> (Result<Ending, Error>, T) {
        thread::scope(|scope| {
            let reader = scope.spawn(read);
            let ending = self.run(stop);
            (ending, reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    }
}
