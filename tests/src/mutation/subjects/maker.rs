//! Records workloads, and gathers the files of a subject.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::NamedFile;
use crate::{Command, Scratch};

/// The perf-cli under test, and a folder that is gone before any case runs.
pub(super) struct Maker<'a> {
    program: &'a Path,
    pub(super) scratch: Scratch,
}

impl<'a> Maker<'a> {
    pub(super) fn new(program: &'a Path) -> Self {
        Self { program, scratch: Scratch::new() }
    }

    pub(super) fn perf_cli(&self, words: &str) -> Command {
        self.scratch.command(self.program).words(words)
    }

    /// The recording, its workload, and the kernel's symbols.
    pub(super) fn record(
        &self,
        command: &str,
        workload: &Path,
        words: &str,
    ) -> Result<Vec<NamedFile>> {
        let record = self.perf_cli(command).arg("--").arg(workload).words(words);
        let piped = record.succeeds().stdout_bytes;
        let recording =
            if command.contains("-o -") { piped } else { self.scratch.read("perf.data") };
        Ok(vec![("perf.data".into(), recording), file(workload)?, kallsyms()])
    }
}

/// The recording in `scratch`, the program that it tells of, and the kernel's symbols.
pub(super) fn recorded_files(scratch: &Scratch, program: &Path) -> Result<Vec<NamedFile>> {
    Ok(vec![file(&scratch.path("perf.data"))?, file(program)?, kallsyms()])
}

pub(super) fn kallsyms() -> NamedFile {
    ("kallsyms".into(), b"ffffffff81000000 T _text\nffffffff83000000 T _etext\n".to_vec())
}

pub(super) fn file(path: &Path) -> Result<NamedFile> {
    let name = path.file_name().context("a file has a name")?;
    Ok((name.to_string_lossy().into_owned(), fs::read(path)?))
}

/// Every file below the folder `name` of `root`, by its path from `root`.
pub(super) fn files_below(root: &Path, name: &str) -> Result<Vec<NamedFile>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(name))? {
        let entry = entry?;
        let name = format!("{name}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            files.extend(files_below(root, &name)?);
        } else {
            files.push((name, fs::read(entry.path())?));
        }
    }
    Ok(files)
}

/// Puts the file whose path ends in `ending` first, where it is the one that is damaged.
pub(super) fn with_first(mut files: Vec<NamedFile>, ending: &str) -> Result<Vec<NamedFile>> {
    let position = files.iter().position(|(name, _)| name.ends_with(ending));
    files.swap(0, position.with_context(|| format!("no file's path ends in {ending}"))?);
    Ok(files)
}
