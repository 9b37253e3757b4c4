//! Builds perf-cli for a guest of another architecture.

use std::path::{Path, PathBuf};

use anyhow::Result;
use harness::{cargo, target_dir};

use crate::execute;

/// `compiler` is C's, which also links. Without `rustc`, the usual one must have the target.
pub(crate) fn build(target: &str, compiler: &str, rustc: Option<&Path>) -> Result<PathBuf> {
    // Another compiler must not spoil the usual build's products.
    let products = target_dir().join("cross");
    let mut build = cargo();
    build.envs(rustc.map(|rustc| ("RUSTC", rustc))).env("CARGO_PROFILE_DEV_DEBUG", "false");
    build.args(["build", "--quiet", "--package=perf-cli", "--target", target, "--target-dir"]);
    let linker = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
    execute(build.arg(&products).env(linker, compiler))?;
    Ok(products.join(target).join("debug/perf-cli"))
}
