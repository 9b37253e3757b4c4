//! `cargo xtask semver`: fails if a library's API has broken since the last release.
//!
//! By itself, cargo-semver-checks would build each library's dependencies again, on both sides. So
//! it is given JSON, which one build describes for the whole workspace.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use harness::{Need, RELEASED_COMMIT, cargo_semver_checks, target_dir, workspace_dir};

use crate::rustdoc_json::RustdocJson;
use crate::{capture, execute, release};

/// What cargo-semver-checks asks of rustdoc when it runs that itself.
const RUSTDOC_FLAGS: &str = "--document-private-items --document-hidden-items --cap-lints=allow";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The libraries to check [default: all that were released]
    #[arg(value_name = "LIBRARY")]
    libraries: Vec<String>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    for need in [Need::SemverChecks, Need::ReleasedCommit] {
        ensure!(need.is_met(), "this needs {}", need.remedy());
    }
    let mut libraries = release::libraries()?;
    if !flags.libraries.is_empty() {
        for name in &flags.libraries {
            ensure!(libraries.contains(name), "the last release has no library {name}");
        }
        libraries.clone_from(&flags.libraries);
    }
    let released = describe_release()?;
    let current = RustdocJson { folder: target_dir().join("api/current") };
    current.write(workspace_dir(), RUSTDOC_FLAGS)?;

    let mut failed = Vec::new();
    for library in &libraries {
        eprintln!("== {library}");
        let mut check = Command::new(cargo_semver_checks());
        check.args(["semver-checks", "--release-type", "minor"]);
        check.arg("--baseline-rustdoc").arg(released.file_of(library));
        check.arg("--current-rustdoc").arg(current.file_of(library));
        if execute(&mut check).is_err() {
            failed.push(library.as_str());
        }
    }
    ensure!(
        failed.is_empty(),
        "cargo-semver-checks failed for {}. Keep what was released, with #[deprecated] if it has a \
         better form",
        failed.join(", ")
    );
    println!("no library that was checked has broken its released API");
    Ok(())
}

/// The description is kept until the release or rustdoc changes.
fn describe_release() -> Result<RustdocJson> {
    let json = RustdocJson { folder: target_dir().join("api/released") };
    let origin_file = json.folder.join("origin");
    let rustdoc = capture(Command::new("rustdoc").arg("--version"))?;
    let origin = format!("{RELEASED_COMMIT} {RUSTDOC_FLAGS} {rustdoc}");
    if fs::read_to_string(&origin_file).is_ok_and(|stored| stored == origin) {
        return Ok(json);
    }
    let source = tempfile::tempdir()?;
    release::unpack(source.path())?;
    json.write(source.path(), RUSTDOC_FLAGS)?;
    fs::write(origin_file, origin)?;
    Ok(json)
}
