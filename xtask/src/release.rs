//! The last release, all of which must keep working.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use harness::{RELEASED_COMMIT, workspace_dir};
use tempfile::NamedTempFile;

use crate::{capture, execute};

/// The text of a file as it was released.
pub(crate) fn read(path: &str) -> Result<String> {
    capture(git().arg("show").arg(format!("{RELEASED_COMMIT}:{path}")))
}

/// The names of the libraries that it had.
pub(crate) fn libraries() -> Result<Vec<String>> {
    let files = capture(git().args(["ls-tree", "-r", "--name-only", RELEASED_COMMIT, "crates"]))?;
    let names =
        files.lines().filter_map(|file| file.strip_prefix("crates/")?.strip_suffix("/src/lib.rs"));
    Ok(names.map(str::to_owned).collect())
}

/// Copies its files into `folder`. They are dated now, so that Cargo reuses no other release's build.
pub(crate) fn unpack(folder: &Path) -> Result<()> {
    let archive = NamedTempFile::new()?;
    execute(git().args(["archive", "--format=tar", RELEASED_COMMIT, "-o"]).arg(archive.path()))?;
    execute(Command::new("tar").arg("-xmf").arg(archive.path()).arg("-C").arg(folder))
}

fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(workspace_dir());
    git
}
