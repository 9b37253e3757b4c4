//! `perf-cli export --format parquet`.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use perf_tables::{DataSet, Error, Options};

use crate::causes;
use crate::global_flags::GlobalFlags;
use crate::source::SourceFlags;

pub(super) fn add(
    mut source: SourceFlags,
    folder: &Path,
    labels: Vec<(String, String)>,
    global: &GlobalFlags,
) -> anyhow::Result<ExitCode> {
    ensure!(folder.as_os_str() != "-", "a data set is a folder; name one with -o");
    ensure!(
        !source.wall.is_wanted(),
        "a data set has the samples of every event as they are, so leave out --wall, --wakers \
         and --hide-idle. Those of `perf-cli record --off-cpu` include the waits"
    );
    let mut options = Options::default();
    options.labels = labels.into_iter().collect();
    options.no_inline = source.reading.no_inline;
    let prepared = source.prepare(global)?;
    // The folder comes first, so that a wrong path costs no recording.
    let data_set = DataSet::open_or_create(folder)?;
    let add = |session| {
        let addition = data_set.add(session, &options).map_err(blame)?;
        if addition.summary.is_none() {
            log::info!(
                "{} has this recording already, so nothing was added. To replace it, first \
                 remove its three files named {}.parquet",
                folder.display(),
                addition.recording_id
            );
        }
        anyhow::Ok(addition)
    };
    let each = source.read_each_stored(&prepared, |it| Ok(!add(it)?.recording_id.is_empty()));
    each.unwrap_or_else(|| source.read(prepared, false, |session| Ok(add(session)?.summary)))
}

/// An error is put down to the input, unless it is one of input and output.
fn blame(error: Error) -> anyhow::Error {
    match error {
        Error::Read(error) => error.into(),
        other => io::Error::other(causes::describe(&other.into())).into(),
    }
}
