//! The note on how good a new recording is.

use std::time::Duration;

use perf_record::{Destination, Summary};
use perf_session::{Health, Options};

use crate::global_flags::GlobalFlags;
use crate::messages;

/// The longest that a look at the file delays the exit, and the same with `-v`.
const PATIENCE: Duration = Duration::from_millis(60);
const VERBOSE_PATIENCE: Duration = Duration::from_secs(20);
/// Shares of fewer say nothing.
const FEWEST_SAMPLES: u64 = 10;

pub(super) fn note(summary: &Summary, destination: &Destination, global: &GlobalFlags) {
    let is_wanted = log::log_enabled!(log::Level::Warn) && summary.samples >= FEWEST_SAMPLES;
    let mut health = is_wanted.then(|| glance(destination, global)).flatten().unwrap_or_default();
    health.take_totals(&summary.health);
    messages::note_health(&health);
}

fn glance(destination: &Destination, global: &GlobalFlags) -> Option<Health> {
    let Destination::File(path) = destination else { return None };
    let mut options = Options::default();
    options.symbols.build_id_dir = global.build_id_dir();
    let patience = if log::log_enabled!(log::Level::Debug) { VERBOSE_PATIENCE } else { PATIENCE };
    path.is_file().then(|| Health::glance(path.clone(), options, patience))?
}
