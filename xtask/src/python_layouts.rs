//! `cargo xtask python-layouts`: the offsets that CPython did not state itself before 3.13, from its headers.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Runtime, workspace_dir};

use crate::{capture, execute};

const OUTPUT: &str = "crates/runtime-stacks/src/python/derived_layouts.rs";
const PROGRAM: &str = "xtask/src/python_layouts.c";
const START: &str =
    "//! Written by `cargo xtask python-layouts`, from the headers of each version of CPython.

use super::Layout;

pub(super) const DERIVED: [Layout; 4] = [
";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Write the file instead of checking it
    #[arg(long)]
    write: bool,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("offsets");
    let mut text = START.to_owned();
    for minor in 9..=12 {
        let prefix = Runtime::Python(minor).prefix();
        let headers = prefix.join(format!("include/python3.{minor}"));
        ensure!(headers.is_dir(), "Python 3.{minor} is missing; run `cargo xtask setup`");
        let mut compile = Command::new("cc");
        compile
            .args(["-Wall", "-Werror", "-isystem"])
            .arg(&headers)
            .arg("-isystem")
            .arg(headers.join("internal"));
        execute(compile.arg(workspace_dir().join(PROGRAM)).arg("-o").arg(&program))?;
        write!(text, "    Layout {{\n{}    }},\n", capture(&mut Command::new(&program))?)?;
    }
    text += "];\n";

    let path = workspace_dir().join(OUTPUT);
    if flags.write {
        return fs::write(path, text).context(OUTPUT);
    }
    ensure!(fs::read_to_string(path)? == text, "{OUTPUT} differs from the headers; add --write");
    Ok(())
}
