//! Shows the log on standard error.

use std::io::{self, Write};

use log::{Level, LevelFilter, Log, Metadata, Record};
use perf_session::Health;

struct StandardError;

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
        // There is nowhere left to report a failure to report.
        let _ = writeln!(io::stderr().lock(), "{line}");
    }

    fn flush(&self) {}
}
