//! Who ended a wait.

use crate::{Sample, Wait};

/// What woke a blocked thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waker {
    /// Another thread, which need not be a recorded one.
    Thread {
        /// Its process.
        pid: i32,
        /// The thread.
        tid: i32,
    },
    /// A timer or a device, or work that one of those left to the kernel.
    Interrupt,
}

impl Waker {
    /// The raw data of a sample of [`Wait::Blocked`]. It is little-endian in any file.
    #[doc(hidden)]
    pub fn to_raw(waker: Option<Self>) -> [u8; 12] {
        let (pid, tid) = match waker {
            Some(Self::Thread { pid, tid }) => (pid, tid),
            Some(Self::Interrupt) => (-1, -1),
            None => (0, 0),
        };
        let words = [pid, tid, 0].map(i32::to_le_bytes);
        words.as_flattened().try_into().expect("three words are twelve bytes")
    }
}

impl Sample<'_> {
    /// Who ended the wait, if this is a sample of [`Wait::Blocked`] and the recorder could tell.
    pub fn waker(&self) -> Option<Waker> {
        let raw = self.fields.raw.filter(|_| self.event.wait() == Some(Wait::Blocked))?;
        match raw.as_chunks().0.first_chunk()?.map(i32::from_le_bytes) {
            [_, 0] => None,
            [_, ..0] => Some(Waker::Interrupt),
            [pid, tid] => Some(Waker::Thread { pid, tid }),
        }
    }
}
