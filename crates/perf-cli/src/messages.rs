//! Shows the log on standard error.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use perf_session::Health;

use crate::progress;

struct StandardError;

/// The lines that are waiting for the terminal, while something else has it.
static WAITING: Mutex<Option<String>> = Mutex::new(None);

/// Shows the messages that were held back, when it is dropped.
#[must_use]
pub(crate) struct Held(());

/// Holds messages back while a pager or the browser has the terminal.
pub(crate) fn hold() -> Held {
    waiting().get_or_insert_default();
    Held(())
}

impl Drop for Held {
    fn drop(&mut self) {
        show(&waiting().take().unwrap_or_default());
    }
}

fn waiting() -> MutexGuard<'static, Option<String>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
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
    for finding in health.findings().iter().filter(|finding| finding.is_notable) {
        log::warn!("{finding}");
    }
}

impl Log for StandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        let mut line = String::from(match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            _ => "",
        });
        // Messages quote names from recordings and binaries, which must not drive the terminal.
        for character in record.args().to_string().chars() {
            match character {
                '\n' | '\t' => line.push(character),
                _ if code_image::drives_terminal(character) => {
                    line.extend(character.escape_default())
                }
                _ => line.push(character),
            }
        }
        line.push('\n');
        match &mut *waiting() {
            Some(lines) => lines.push_str(&line),
            None => show(&line),
        }
    }

    fn flush(&self) {}
}
