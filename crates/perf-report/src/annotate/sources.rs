//! Reads the source files that debug information names.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;
use perf_session::printable_text;

use super::notes::{Note, NoteKind};

/// Debug information may name any file. SQLite's amalgamation is 9 MB.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Reads each file once.
#[derive(Default)]
pub(crate) struct Sources {
    /// Where the tree is now, and how many leading names of a recorded path that replaces.
    pub(super) prefix: Option<(PathBuf, usize)>,
    files: HashMap<PathBuf, Result<File, String>>,
}

struct File {
    lines: Vec<String>,
    modified: Option<SystemTime>,
}

impl Sources {
    /// A line's text, safe for a terminal and without its indentation.
    pub(super) fn line(&mut self, path: &Path, number: u32) -> Option<String> {
        self.file(path).as_ref().ok()?.lines.get(number.checked_sub(1)? as usize).cloned()
    }

    /// Why a file's text is missing, or may not be that which was compiled before `built`.
    pub(super) fn caveat(&mut self, path: &Path, built: Option<SystemTime>) -> Option<Note> {
        let name = self.locate(path);
        let name = printable_text(name.as_os_str().as_encoded_bytes());
        match self.file(path) {
            Err(reason) => Some(Note {
                kind: NoteKind::UnreadableSource,
                text: format!(
                    "cannot read the source file {name}: {reason}. If the sources are elsewhere, \
                     give --prefix DIR and --prefix-strip N"
                ),
            }),
            Ok(file) => (file.modified? > built?).then(|| Note {
                kind: NoteKind::NewerSource,
                text: format!(
                    "{name} is newer than the recorded program, so its lines may have moved"
                ),
            }),
        }
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let Some((prefix, strip)) = &self.prefix else { return path.to_owned() };
        let names = path.components().filter(|&part| part != Component::RootDir);
        prefix.components().chain(names.skip(*strip)).collect()
    }

    fn file(&mut self, path: &Path) -> &Result<File, String> {
        if !self.files.contains_key(path) {
            // The C library's headers do not move with the project.
            let file = read(&self.locate(path)).or_else(|reason| read(path).map_err(|_| reason));
            self.files.insert(path.to_owned(), file);
        }
        &self.files[path]
    }
}

fn read(path: &Path) -> Result<File, String> {
    let status = path.metadata().map_err(|error| error.kind().to_string())?;
    if status.len() > MAX_SOURCE_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_SOURCE_BYTES >> 20));
    }
    // The files of /proc claim to be empty, and reading some of them blocks or has effects.
    if status.is_file() && status.len() == 0 {
        return Err("it is empty".to_owned());
    }
    let bytes = code_image::read_regular_file(path).map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines();
    Ok(File {
        lines: lines
            .map(|line| printable_text(line.trim().replace('\t', " ").as_bytes()))
            .collect(),
        modified: status.modified().ok(),
    })
}
