//! The real perfs that our output is compared with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fmt};

use crate::workspace::{cache_dir, workspace_dir};

/// A release of Linux's own perf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// perf 6.1, the oldest that must read our files.
    Perf6,
    /// perf 7.3, the reference for flags and text, or a later 7.x.
    Perf7,
}

impl Peer {
    /// Both, oldest first.
    pub const ALL: [Peer; 2] = [Peer::Perf6, Peer::Perf7];

    /// What perf 7.3 needs to run Python scripts.
    pub const PYTHON_OF_PERF7: crate::Runtime = crate::Runtime::Python(13);

    /// The first of these with the right version: the path in `$PERF6` or `$PERF7`, what
    /// `reference-perf` fetched, and the system's `perf`.
    pub fn find(self) -> Option<&'static Path> {
        static FOUND: [OnceLock<Option<PathBuf>>; 2] = [const { OnceLock::new() }; 2];
        let search = || {
            let chosen = env::var_os(self.variable()).map(|path| workspace_dir().join(path));
            let usual = [cache_dir().join("reference-perf/bin/perf"), "perf".into()];
            chosen.into_iter().chain(usual).find(|program| self.is_version_of(program))
        };
        FOUND[self as usize].get_or_init(search).as_deref()
    }

    /// The Python that it embeds, if it needs one of ours: `reference-perf` fetches no standard library.
    pub fn python_home(self) -> Option<PathBuf> {
        let is_fetched = self.find()?.starts_with(cache_dir());
        is_fetched.then(|| Self::PYTHON_OF_PERF7.prefix())
    }

    /// One of the Python scripts that it ships. They are GPL: run them, and copy nothing.
    pub fn shipped_script(self, name: &str) -> PathBuf {
        let mut perf = Command::new(self.find().expect("this peer must be listed as a need"));
        let output = perf.arg("--exec-path").output().expect("cannot run perf");
        Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("scripts/python").join(name)
    }

    /// The environment variable that can give its path.
    pub fn variable(self) -> &'static str {
        match self {
            Peer::Perf6 => "PERF6",
            Peer::Perf7 => "PERF7",
        }
    }

    fn is_version_of(self, program: &Path) -> bool {
        let prefix: &[u8] = match self {
            Peer::Perf6 => b"perf version 6.1.",
            Peer::Perf7 => b"perf version 7.",
        };
        Command::new(program)
            .arg("version")
            .output()
            .is_ok_and(|output| output.stdout.starts_with(prefix))
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Peer::Perf6 => "perf 6.1",
            Peer::Perf7 => "perf 7.3",
        })
    }
}

/// Where `cargo xtask setup` puts `inferno-collapse-perf`.
pub fn inferno_collapse() -> PathBuf {
    cache_dir().join("inferno/bin/inferno-collapse-perf")
}

/// The library that drives browsers, as npm names it.
pub const PUPPETEER: &str = "puppeteer-core@24.43.1";

/// Where `cargo xtask setup` has npm install that.
pub fn puppeteer_prefix() -> PathBuf {
    cache_dir().join(PUPPETEER)
}

/// Where it puts cargo-flamegraph's `flamegraph`.
pub fn cargo_flamegraph() -> PathBuf {
    cache_dir().join("flamegraph/bin/flamegraph")
}

/// The release of cargo-semver-checks that it installs, which must read this Rust's rustdoc JSON.
pub const SEMVER_CHECKS_VERSION: &str = "0.51.0";

/// Where it puts that.
pub fn cargo_semver_checks() -> PathBuf {
    cache_dir().join(format!("semver-checks-{SEMVER_CHECKS_VERSION}/bin/cargo-semver-checks"))
}

/// Where it puts the part of Hotspot that reads recordings.
pub fn hotspot_parser() -> PathBuf {
    cache_dir().join("hotspot/hotspot-perfparser")
}

/// BOLT's converter. Under the name that Debian puts on the `$PATH` it rewrites the program instead.
pub const PERF2BOLT: &str = "/usr/lib/llvm-19/bin/perf2bolt";

/// `llvm-profgen`, which Debian leaves off the `$PATH`.
pub fn llvm_profgen() -> Option<PathBuf> {
    let output = Command::new("llvm-config").arg("--bindir").output().ok()?;
    let program = Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("llvm-profgen");
    program.is_file().then_some(program)
}

/// A command for `program` that sees tracefs mounted, if this user may mount it.
///
/// The mount is in a namespace of its own and ends with the program, which keeps the process ID.
pub fn with_tracefs(program: impl AsRef<OsStr>) -> Command {
    if can_mount_tracefs() { in_tracefs_namespace(program) } else { Command::new(program) }
}

pub(crate) fn can_mount_tracefs() -> bool {
    static CAN: OnceLock<bool> = OnceLock::new();
    *CAN.get_or_init(|| {
        let mut test = in_tracefs_namespace("test");
        test.args(["-d", "/sys/kernel/tracing/events/syscalls"]);
        test.output().is_ok_and(|output| output.status.success())
    })
}

fn in_tracefs_namespace(program: impl AsRef<OsStr>) -> Command {
    const MOUNT_AND_RUN: &str = r#"[ -d /sys/kernel/tracing/events ] ||
        mount -t tracefs nodev /sys/kernel/tracing && exec "$0" "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", MOUNT_AND_RUN]).arg(program);
    command
}
