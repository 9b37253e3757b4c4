//! The oldest Rust that we support, with the library for aarch64.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use harness::cache_dir;

use crate::{capture, execute};

pub(crate) const FOREIGN_TARGET: &str = "aarch64-unknown-linux-gnu";
const VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

/// Fetches it from conda-forge where micromamba is installed, and otherwise with rustup.
pub(crate) fn oldest_rustc() -> Result<PathBuf> {
    if capture(Command::new("micromamba").arg("--version")).is_err() {
        let install = ["toolchain", "install", VERSION, "--profile=minimal", "--target"];
        execute(Command::new("rustup").args(install).arg(FOREIGN_TARGET))?;
        let path =
            capture(Command::new("rustup").args(["which", "--toolchain", VERSION, "rustc"]))?;
        return Ok(path.trim().into());
    }
    let prefix = cache_dir().join(format!("rust-{VERSION}"));
    if !prefix.join("lib/rustlib").join(FOREIGN_TARGET).is_dir() {
        let own_target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut create = Command::new("micromamba");
        create.args("create --yes --quiet --no-deps --channel conda-forge --prefix".split(' '));
        create.arg(&prefix).arg(format!("rust={VERSION}"));
        create.args(
            [&own_target, FOREIGN_TARGET].map(|target| format!("rust-std-{target}={VERSION}")),
        );
        execute(&mut create)?;
    }
    Ok(prefix.join("bin/rustc"))
}
