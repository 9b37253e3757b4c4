//! The flags that adjust an object before it is loaded.

use std::path::Path;

use anyhow::{Context, anyhow};
use bpf_loader::{Error, LoadOptions, Object};
use clap::Args;

use crate::remedies::FOR_ANOTHER_KERNEL;

#[derive(Debug, Args)]
#[command(next_help_heading = "Adjustments")]
pub(super) struct Adjustments {
    /// Give a global variable its first value: a number, true, false, an enumerator or text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Leave out these programs
    #[arg(long, value_name = "PROGRAM", value_delimiter = ',')]
    skip: Vec<String>,
    /// Load a program for this place, which is written as a section's name is
    #[arg(long, value_name = "PROGRAM=PLACE", value_parser = assignment)]
    attach: Vec<(String, String)>,
    /// Give a map this many entries, or a ring buffer this many bytes
    #[arg(long, value_name = "MAP=N", value_parser = size)]
    max_entries: Vec<(String, u32)>,
    /// Give a map's values this many bytes
    #[arg(long, value_name = "MAP=N", value_parser = size)]
    value_size: Vec<(String, u32)>,
    /// Load an object that was built for another build of the kernel
    #[arg(long)]
    ignore_bpf_buildid: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("put = between the two")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn size(text: &str) -> Result<(String, u32), &'static str> {
    let (name, number) = assignment(text)?;
    Ok((name, number.trim().parse().or(Err("give a whole number after the ="))?))
}

impl Adjustments {
    pub(super) fn open(&self, file: &Path) -> anyhow::Result<(Object, LoadOptions)> {
        let (mut object, mut options) = (Object::open(file)?, LoadOptions::default());
        options.ignore_build_id = self.ignore_bpf_buildid;
        for (program, place) in &self.attach {
            object.set_autoload(program, true)?.set_attach_point(program, place)?;
        }
        for program in &self.skip {
            object.set_autoload(program.trim(), false)?;
        }
        for (map, entries) in &self.max_entries {
            object.set_max_entries(map, *entries)?;
        }
        for (map, size) in &self.value_size {
            object.set_value_size(map, *size)?;
        }
        for (name, text) in &self.set {
            let layout = object.global_layout(name);
            let layout = layout.with_context(|| format!("there is no global variable {name:?}"))?;
            let bytes = layout.parse(text).with_context(|| {
                format!("{text:?} does not fit {name:?}, which takes {}", layout.takes())
            })?;
            options.set_global(name, &bytes);
        }
        Ok((object, options))
    }
}

/// Adds the flag that mends an error.
pub(super) fn with_remedy(error: Error) -> anyhow::Error {
    let remedy = match &error {
        Error::BuildIdMismatch { .. } => FOR_ANOTHER_KERNEL.to_owned(),
        Error::UnsizedMap { map, .. } => {
            format!("give it with --max-entries {map}=N or --value-size {map}=N")
        }
        Error::KernelOption { option, .. } => format!("or give it with --set {option}=VALUE"),
        Error::Attach { program, .. } => {
            format!("give it another place with --attach {program}=PLACE, or add --skip {program}")
        }
        _ => return error.into(),
    };
    anyhow!("{error}; {remedy}")
}
