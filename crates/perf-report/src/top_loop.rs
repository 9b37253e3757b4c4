//! Shows a [`Top`] again and again while its session runs.

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{panic, thread};

use perf_session::{Error, Session, Summary};

use crate::Top;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

/// How [`Top::write_repeatedly`] writes its tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RefreshOptions {
    /// The time between tables. The default is two seconds.
    pub interval: Duration,
    /// The most rows for each event. The default is 20.
    pub rows: usize,
    /// Clear the terminal before each table.
    pub clear_screen: bool,
}

impl Default for RefreshOptions {
    fn default() -> Self {
        Self { interval: Duration::from_secs(2), rows: 20, clear_screen: false }
    }
}

impl Top {
    /// [Follows](Self::follow) `session` on another thread while `show` runs on this one, and waits
    /// for both. So a `show` that returns early should first stop the session's recorder.
    pub fn follow_while<T>(
        &self,
        session: Session,
        show: impl FnOnce() -> T,
    ) -> (Result<Summary, Error>, T) {
        thread::scope(|scope| {
            let follower = scope.spawn(|| self.follow(session));
            let shown = show();
            (follower.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), shown)
        })
    }

    /// Writes a table at each interval, and a last one once the session has ended or `should_stop`
    /// says so.
    pub fn write_repeatedly(
        &self,
        options: &RefreshOptions,
        mut out: impl Write,
        should_stop: impl Fn() -> bool,
    ) -> io::Result<()> {
        let is_over = || self.has_ended() || should_stop();
        loop {
            let start = Instant::now();
            while start.elapsed() < options.interval && !is_over() {
                thread::sleep(POLL_INTERVAL);
            }
            let is_last = is_over();
            if options.clear_screen {
                out.write_all(CLEAR_SCREEN)?;
            }
            self.write_text(options.rows, &mut out)?;
            if is_last {
                return Ok(());
            }
        }
    }
}
