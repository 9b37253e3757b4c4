//! Shows the log on standard error.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use log::{Level, LevelFilter, Log, Metadata, Record};
use perf_session::{Finding, Health};

use crate::progress;

struct StandardError;

/// The lines that are waiting for the terminal, while something else has it.
static WAITING: Mutex<Option<String>> = Mutex::new(None);

/// The lines and the targets of the warnings so far. A library that warns of a finding gives its
/// code as the target.
static WARNED_OF: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// When that was last emptied, for a command that runs for days.
static FORGOTTEN_AT: Mutex<Option<Instant>> = Mutex::new(None);
const TIME_TO_FORGET: Duration = Duration::from_secs(600);

/// The recording that warnings are about, where a command reads several.
static SUBJECT: Mutex<Option<String>> = Mutex::new(None);

/// Starts each warning that `read` causes with the name of its recording.
pub(crate) fn naming_recording<T>(name: String, read: impl FnOnce() -> T) -> T {
    *subject() = Some(name);
    let value = read();
    *subject() = None;
    value
}

fn subject() -> MutexGuard<'static, Option<String>> {
    SUBJECT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shows the messages that were held back, when it is dropped.
#[must_use]
pub(crate) struct HeldMessages(());

/// Holds messages back while a pager or the browser has the terminal.
pub(crate) fn hold() -> HeldMessages {
    waiting().get_or_insert_default();
    HeldMessages(())
}

impl Drop for HeldMessages {
    fn drop(&mut self) {
        show(&waiting().take().unwrap_or_default());
    }
}

fn waiting() -> MutexGuard<'static, Option<String>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn warned_of() -> MutexGuard<'static, BTreeSet<String>> {
    let mut warned_of = WARNED_OF.lock().unwrap_or_else(PoisonError::into_inner);
    let mut forgotten_at = FORGOTTEN_AT.lock().unwrap_or_else(PoisonError::into_inner);
    if forgotten_at.is_some_and(|time| time.elapsed() >= TIME_TO_FORGET) {
        *forgotten_at = Some(Instant::now());
        warned_of.clear();
    }
    warned_of
}

/// Shows a warning again if it comes some minutes later.
#[cfg(feature = "parquet")]
pub(crate) fn let_warnings_recur() {
    *FORGOTTEN_AT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
}

fn show(lines: &str) {
    // There is nowhere left to report a failure to report.
    let _ = progress::suspend(|| io::stderr().write_all(lines.as_bytes()));
}

pub(crate) fn init() {
    if log::set_logger(&StandardError).is_ok() {
        set_verbosity(0, false);
    }
}

/// Applies `-v`, which may be repeated, and `-q`.
pub(crate) fn set_verbosity(verbose: u8, quiet: bool) {
    log::set_max_level(match verbose {
        0 if quiet => LevelFilter::Error,
        0 => LevelFilter::Info,
        1 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    });
}

/// The note on how good the data is, which is nothing when all is well.
pub(crate) fn note_health(health: &Health) {
    note_findings(health, |_| true);
}

fn note_findings(health: &Health, is_wanted: impl Fn(&Finding) -> bool) {
    for finding in
        health.findings().iter().filter(|finding| finding.is_notable && is_wanted(finding))
    {
        let is_known = warned_of().contains(finding.code);
        if !is_known {
            log::warn!("{finding}");
        }
    }
}

/// Which parts of that note a reader gives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HealthNotes {
    /// For where silence is expected, or the rest is in the output.
    OnlyLosses,
    All,
}

impl HealthNotes {
    pub(crate) fn warn(self, health: &Health) {
        note_findings(health, |finding| match self {
            Self::OnlyLosses => matches!(finding.code, "lost" | "doubtful_names"),
            // Another build is warned of as soon as it is opened.
            Self::All => finding.code != "other_build",
        });
    }
}

impl Log for StandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        // aya tells of each instruction that it relocates, which would bury what -v is for.
        if record.target().starts_with("aya")
            && record.level() == Level::Debug
            && log::max_level() < LevelFilter::Trace
        {
            return;
        }
        // ureq's trace has the bytes of each request, and so its token.
        if record.target().starts_with("ureq") && record.level() >= Level::Debug {
            return;
        }
        if record.level() == Level::Warn {
            warned_of().insert(record.target().to_owned());
        }
        let mut line = String::from(match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            _ => "",
        });
        let text = match &*subject() {
            Some(name) if record.level() == Level::Warn => format!("{name}: {}", record.args()),
            _ => record.args().to_string(),
        };
        // Messages quote names from recordings and binaries, which must not drive the terminal.
        line += &code_image::escape_controls(&text, code_image::Escape::Rust, &['\n', '\t']);
        line.push('\n');
        if record.level() == Level::Warn && !warned_of().insert(line.clone()) {
            return;
        }
        match &mut *waiting() {
            Some(lines) => lines.push_str(&line),
            None => show(&line),
        }
    }

    fn flush(&self) {}
}
