//! The bar that shows long reading on a terminal.

use std::io::{self, IsTerminal};
use std::os::unix::fs::FileTypeExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use perf_session::{Progress, Session};
use perfdata_format::Container;

use crate::standard_streams::standard_output;

/// Shorter work shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const STEPS: u64 = 1000;

/// There is one terminal, which messages and output must be able to claim from any thread.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows a bar while `session` is read. It is gone by the time that `Session::run` returns.
pub(crate) fn follow(session: &mut Session) {
    // The programs at the other ends of pipes may be writing to the terminal, and so may filters.
    let is_shared = matches!(session.recording().container, Container::Pipe { .. })
        || !session.options_mut().dlfilters.is_empty() && io::stdout().is_terminal()
        || standard_output()
            .is_ok_and(|out| out.metadata().is_ok_and(|status| status.file_type().is_fifo()));
    if is_shared || !io::stderr().is_terminal() || !log::log_enabled!(log::Level::Info) {
        return;
    }
    *bar() = Some(ProgressBar::no_length());
    let mut updater = BarUpdater { start: Instant::now(), is_shown: false };
    session.on_progress(move |progress| updater.show(progress));
}

/// Takes the bar away for the rest of this recording, as something else needs the terminal.
pub(crate) fn dismiss() {
    // Dropping a bar erases it.
    *bar() = None;
}

/// Lets `write` put whole lines above the bar.
pub(crate) fn suspend<T>(write: impl FnOnce() -> T) -> T {
    match bar().as_ref().filter(|bar| !bar.message().is_empty()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

struct BarUpdater {
    start: Instant,
    is_shown: bool,
}

impl BarUpdater {
    fn show(&mut self, Progress { samples, share, .. }: Progress) {
        let bar = bar();
        let Some(bar) = bar.as_ref().filter(|_| self.start.elapsed() >= DELAY) else { return };
        if !std::mem::replace(&mut self.is_shown, true) {
            let template = match share {
                Some(_) => "reading {bar:30} {percent:>3}%  {msg}",
                None => "reading {msg}",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.set_length(STEPS);
        }
        bar.set_position((share.unwrap_or(0.0) * STEPS as f64) as u64);
        bar.set_message(format!("{} samples", HumanCount(samples)));
    }
}

impl Drop for BarUpdater {
    fn drop(&mut self) {
        dismiss();
    }
}

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}
