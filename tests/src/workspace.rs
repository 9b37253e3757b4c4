//! Where things are: the workspace, its build products and the user's cache.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

/// The commit of the last release.
pub const RELEASED_COMMIT: &str = "c919c0f0268e89777e8cedc03c321b5c0ed3a239";

/// The folder that holds the workspace's `Cargo.toml`.
pub fn workspace_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in the workspace")
}

/// Cargo's `target` folder.
pub fn target_dir() -> &'static Path {
    static TARGET: OnceLock<PathBuf> = OnceLock::new();
    TARGET.get_or_init(|| {
        path_from_cargo(&["metadata", "--no-deps", "--format-version=1"], "target_directory")
    })
}

/// The optional folder of recordings beside the workspace; see [`crate::Need::SharedFolder`].
pub fn shared_dir() -> PathBuf {
    workspace_dir().with_file_name("shared")
}

/// A script in `tests/scripts`.
pub fn script(name: &str) -> PathBuf {
    workspace_dir().join("tests/scripts").join(name)
}

/// The folder in which the scripts keep what they download.
pub fn cache_dir() -> PathBuf {
    env::var_os("XDG_CACHE_HOME")
        .filter(|folder| !folder.is_empty())
        .map_or_else(|| env::home_dir().unwrap_or_default().join(".cache"), PathBuf::from)
}

/// A Cargo profile.
#[derive(Clone, Copy, Debug)]
pub enum Profile {
    /// Unoptimised, with debug assertions.
    Dev,
    /// Optimised.
    Release,
}

/// An up-to-date `perf-cli`, built once per process in the profile of the running tests.
pub fn perf_cli() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    let profile = if cfg!(debug_assertions) { Profile::Dev } else { Profile::Release };
    BINARY.get_or_init(|| build_perf_cli(profile))
}

/// Builds `perf-cli` and returns its path, unless `$PERF_CLI` names a binary to use instead.
pub fn build_perf_cli(profile: Profile) -> PathBuf {
    if let Some(binary) = env::var_os("PERF_CLI") {
        return workspace_dir().join(binary);
    }
    let profile = match profile {
        Profile::Dev => "--profile=dev",
        Profile::Release => "--profile=release",
    };
    let format = "--message-format=json-render-diagnostics";
    path_from_cargo(&["build", "--quiet", "--package=perf-cli", profile, format], "executable")
}

/// The Cargo that started this process, to run in the workspace.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace_dir());
    without_package_variables(&mut cargo);
    cargo
}

/// These describe the running package. ring's build script watches them, and would be run anew.
pub(crate) fn without_package_variables(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os() {
        let is_ours = |prefix| name.to_string_lossy().starts_with(prefix);
        if is_ours("CARGO_PKG_") || is_ours("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// The last value of `key` among the JSON messages that a Cargo command prints.
fn path_from_cargo(args: &[&str], key: &str) -> PathBuf {
    let output = cargo().args(args).stderr(Stdio::inherit()).output().expect("cannot run cargo");
    assert!(output.status.success(), "`cargo {}` failed", args.join(" "));
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .filter_map(|message| message.ok()?[key].as_str().map(PathBuf::from))
        .last()
        .unwrap_or_else(|| panic!("`cargo {}` reported no {key}", args.join(" ")))
}
