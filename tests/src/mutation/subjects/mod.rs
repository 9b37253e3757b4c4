//! The sound input, made from our own workloads, and the commands that read it.
//!
//! Every reader is given a folder with only the workload in it, and a tiny list of kernel symbols.
//! That keeps a case cheap, and away from the machine's own files.

macro_rules! reader {
    ($words:literal) => {
        concat!($words, " --symfs .,flat --kallsyms kallsyms --jobs 1")
    };
}

mod code;
mod family;
mod hardware;
mod jit;
mod maker;
mod recordings;
mod settings;
mod text;

use std::ops::Range;

use anyhow::Result;

pub use self::family::Family;
use super::layout::{elf_regions, recording_regions};

/// Prints one line for each sample.
pub(super) const COUNT_SAMPLES: &str = reader!("script -F event,tid");

/// A file's path in the commands' folder, and its contents.
type NamedFile = (String, Vec<u8>);
type Commands = &'static [&'static str];

pub(super) struct Subject {
    pub(super) name: &'static str,
    /// What is in the commands' folder, which is also their home.
    pub(super) files: Vec<NamedFile>,
    pub(super) input: Input,
    pub(super) commands: Commands,
    /// The commands' variables, besides `HOME`.
    pub(super) environment: &'static [(&'static str, &'static str)],
}

/// What is damaged.
pub(super) enum Input {
    /// These parts of the first file.
    File(Vec<Range<usize>>),
    /// The first file, which is lines of text.
    Lines,
    /// The first file, which is JSON.
    Json,
    /// One of these, which completes the word of the command that ends in `=`.
    Text(&'static [&'static str]),
}

impl Subject {
    fn new(name: &'static str, files: Vec<NamedFile>, input: Input, commands: Commands) -> Self {
        Self { name, files, input, commands, environment: &[] }
    }

    /// One whose first file is a recording.
    fn recording(name: &'static str, files: Vec<NamedFile>, commands: Commands) -> Self {
        let input = Input::File(recording_regions(&files[0].1));
        Self::new(name, files, input, commands)
    }

    /// One whose first file is a program or an object.
    fn elf(name: &'static str, files: Vec<NamedFile>, commands: Commands) -> Result<Self> {
        let input = Input::File(elf_regions(&files[0].1)?);
        Ok(Self::new(name, files, input, commands))
    }
}
