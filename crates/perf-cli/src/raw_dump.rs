//! `-D` in the commands that show no sample's own text.

use std::io::Write;
use std::sync::Arc;

use perf_session::{Recording, Summary};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::reading::ReadingFlags;

/// Writes every record of `input`, as bytes and as fields.
pub(crate) fn write(
    input: &InputFlags,
    reading: &ReadingFlags,
    global: &GlobalFlags,
    quiet: bool,
    mut out: impl Write + Send,
) -> anyhow::Result<(Arc<Recording>, Summary)> {
    reading.check_stored(input, &[("--dump-raw-trace", true)])?;
    input.with_session(reading.options(global, quiet)?, HealthNotes::OnlyLosses, |session| {
        let recording = session.recording().clone();
        reading.check(&recording)?;
        let summary = perf_script::write_raw_dump(session, &input.file(), None, &mut out)?;
        Ok((recording, summary))
    })
}
