//! The libraries' warnings as Python's.
//!
//! They are logged on threads that must not wait for the GIL, so they are kept until a caller comes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use perf_session::Health;
use pyo3::prelude::*;

use crate::errors::printable;

static WAITING: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Collector;

/// Starts to keep what is logged.
pub(crate) fn collect() {
    if log::set_logger(&Collector).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Logs what is notable about the data, which is nothing when all is well.
pub(crate) fn note_health(health: &Health) {
    for finding in health.findings() {
        // Another build is warned of as soon as it is opened.
        if finding.is_notable && finding.code != "other_build" {
            log::warn!("{finding}");
        }
    }
}

/// Hands what has been kept to Python, whose filters may make an exception of it.
pub(crate) fn issue(py: Python<'_>) -> PyResult<()> {
    let messages = std::mem::take(&mut *waiting());
    for message in messages {
        py.import("perf_cli._errors")?.call_method1("warn", (message,))?;
    }
    Ok(())
}

fn waiting() -> MutexGuard<'static, Vec<String>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        let message = printable(&record.args().to_string());
        let mut waiting = waiting();
        if !waiting.contains(&message) {
            waiting.push(message);
        }
    }

    fn flush(&self) {}
}
