//! Who ended a wait, and from which stack.

mod raw;
mod wake_up;

pub use self::raw::{WaitEnd, WakerStack};
pub use self::wake_up::{WakeCause, WakeUp};
use crate::{Event, Recording, Sample, Wait};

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
    /// The event, with no samples of its own, that marks a recording whose waits have wakers' stacks.
    #[doc(hidden)]
    pub const EVENT_NAME: &str = "offcpu-wakers";
}

impl Recording {
    /// Warns if waits will be followed only as far as their wakers' threads.
    #[doc(hidden)]
    pub fn warn_if_wakers_lack_stacks(&self) {
        if self.events.iter().all(|event| event.name != Waker::EVENT_NAME) {
            log::warn!(
                "the recording has no stacks of wakers, so at most their threads are shown; record \
                 again with --off-cpu --wakers"
            );
        }
    }
}

impl Sample<'_> {
    /// Who ended the wait, if this is a sample of [`Wait::Blocked`] and the recorder could tell.
    pub fn waker(&self) -> Option<Waker> {
        end_of_wait(self.event, self.fields)?.waker
    }
}

/// `None` unless the sample is one of [`Wait::Blocked`].
pub(crate) fn end_of_wait<'a>(
    event: &Event,
    fields: &perfdata_format::Sample<'a>,
) -> Option<WaitEnd<'a>> {
    let is_blocked = event.wait() == Some(Wait::Blocked);
    is_blocked.then(|| fields.raw.and_then(WaitEnd::parse).unwrap_or_default())
}
