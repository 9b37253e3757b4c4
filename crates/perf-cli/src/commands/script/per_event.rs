//! `perf-cli script --per-event-dump`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use perf_export::{Draft, ReadableBy};
use perf_session::{Recording, Session, Summary, printable_text};

use crate::input::InputFlags;
use crate::output_file::protect;

/// Writes a file for each event, and to `out` the other records and a line about each file.
pub(super) fn write(
    session: Session,
    input: &InputFlags,
    options: &perf_script::Options,
    mut out: impl Write + Send,
) -> anyhow::Result<Summary> {
    let paths = paths(input.path().unwrap_or(Path::new("perf.data")), session.recording());
    let failure = |path: &Path| format!("cannot write {}", path.display());
    let mut drafts = Vec::new();
    for path in &paths {
        protect(&input.files(), path)?;
        let draft = Draft::new(std::path::absolute(path)?, ReadableBy::Anyone);
        drafts.push(draft.with_context(|| failure(path))?);
    }
    let mut files: Vec<_> = drafts.iter().map(Draft::file).collect();
    let (summary, counts) =
        perf_script::write_samples_by_event(session, options, &mut files, &mut out)?;

    let mut lines = String::new();
    for ((draft, path), samples) in drafts.into_iter().zip(&paths).zip(counts) {
        let megabytes = draft.file().metadata()?.len() as f64 / f64::from(1 << 20);
        draft.publish().with_context(|| failure(path))?;
        let path = path.display();
        lines += &format!("[ perf script: Wrote {megabytes:.3} MB {path} ({samples} samples) ]\n");
    }
    out.write_all(lines.as_bytes())?;
    Ok(summary)
}

/// `RECORDING.EVENT.dump`. The recording chooses the names, so none may lead into another folder.
fn paths(input: &Path, recording: &Recording) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for event in &recording.events {
        let name = printable_text(event.name.as_bytes()).replace('/', "_");
        let with_suffix = |suffix: String| {
            let mut path = input.components().as_path().as_os_str().to_owned();
            path.push(suffix);
            PathBuf::from(path)
        };
        let mut path = with_suffix(format!(".{name}.dump"));
        while paths.contains(&path) {
            path.set_extension(format!("{}.dump", event.index));
        }
        paths.push(path);
    }
    paths
}
