//! `-D` in the commands that show no sample's own text.

use std::io::Write;
use std::sync::Arc;

use perf_session::{Options, Recording, Summary, TraceOptions};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::reading::ReadingFlags;

/// A dump and the counts of records tell what is in the file, and a trace's samples are not.
pub(crate) fn make_no_trace_samples(options: &mut Options) {
    if let Some(trace) = &mut options.trace {
        *trace = TraceOptions::default();
    }
}

/// Writes every record of `input`, as bytes and as fields.
pub(crate) fn write(
    input: &InputFlags,
    reading: &ReadingFlags,
    global: &GlobalFlags,
    quiet: bool,
    mut out: impl Write + Send,
) -> anyhow::Result<(Arc<Recording>, Summary)> {
    reading.check_stored(input, &[("--dump-raw-trace", true)])?;
    let mut options = reading.options(global, quiet)?;
    make_no_trace_samples(&mut options);
    input.with_session(options, HealthNotes::OnlyLosses, |session| {
        let recording = session.recording().clone();
        reading.check(&recording)?;
        let summary = perf_script::write_raw_dump(session, &input.file(), None, &mut out)?;
        Ok((recording, summary))
    })
}
