//! `perf-cli export --format perfetto`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;

use super::destination;
use crate::global_flags::GlobalFlags;
use crate::source::SourceFlags;

pub(super) fn write(
    mut source: SourceFlags,
    output: &Path,
    global: &GlobalFlags,
) -> anyhow::Result<ExitCode> {
    destination::check_takes_binary(output)?;
    ensure!(
        !destination::is_compressed(output),
        "--format perfetto is not compressed; name the file calls.pftrace, or pipe -o - into gzip"
    );
    ensure!(
        !source.wall.is_wanted() && !source.reading.has_trace_letters(),
        "--format perfetto shows every call, so leave out --itrace, --wall, --wakers and --hide-idle"
    );
    source.reading.split_unnamed_by_default();
    // Jumps are needed too, as they can leave a function.
    let trace = source.reading.needed_trace("--format perfetto")?;
    (trace.branches, trace.errors) = (true, true);
    source
        .write(output, global, |session, out| Ok(perf_trace::calls::write_timeline(session, out)?))
}
