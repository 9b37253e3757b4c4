//! `cargo xtask setup`: the packages, perfs, runtimes and guest kernels that the optional tests need.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use harness::{
    Arch, Need, Peer, Runtime, SEMVER_CHECKS_VERSION, cargo, cargo_flamegraph, cargo_semver_checks,
    hotspot_parser, inferno_collapse, script,
};

use crate::{capture, execute};

/// Debian's names. On Debian 12, `linux-perf` is perf 6.1.
const PACKAGES: &[&str] = &[
    "autofdo",
    "bolt-19",
    "bpftool",
    "chromium",
    "clang",
    "cpio",
    "curl",
    "default-jdk-headless",
    "dpkg-dev",
    "dwz",
    "openssl",
    "eslint",
    "firefox-esr",
    "flake8",
    "g++",
    "gcc",
    "gcc-aarch64-linux-gnu",
    "golang-go",
    "less",
    "libbpf-dev",
    "libbpf-tools",
    "libc6-dbg",
    "libc6-dev",
    "libc6-dev-arm64-cross",
    "libqt5network5",
    "libxml2-utils",
    "linux-perf",
    "lld",
    "llvm",
    "mount",
    "musl-tools",
    "mypy",
    "node-typescript",
    "nodejs",
    "python3",
    "shellcheck",
    "strace",
    "tmux",
    "util-linux",
    "xz-utils",
    "zstd",
];

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Also prepare a guest of this architecture, beside amd64
    #[arg(long = "guest", value_name = "ARCH")]
    guests: Vec<Arch>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let guests = [&[Arch::Amd64], flags.guests.as_slice()].concat();
    let mut packages = PACKAGES.to_vec();
    packages.extend(guests.iter().map(|arch| arch.qemu_package()));
    if capture(Command::new("apt-get").arg("--version")).is_err() {
        bail!(
            "this needs Debian's apt. Install your system's equivalents of {}, and set PERF6 and \
             PERF7 to builds of perf 6.1 and 7.3. Tests that need a guest will be skipped.",
            packages.join(", ")
        );
    }

    // The scripts below also read apt's lists, to find a mirror.
    execute(apt_get().arg("update"))?;
    execute(apt_get().args(["install", "--no-upgrade", "--no-install-recommends"]).args(packages))?;
    capture(&mut Command::new(script("reference-perf")))?;
    // The benchmark times these two, so they are optimised.
    install_crate("inferno@0.12.8", &inferno_collapse())?;
    install_crate("flamegraph@0.6.13", &cargo_flamegraph())?;
    let semver_checks = format!("cargo-semver-checks@{SEMVER_CHECKS_VERSION} --debug");
    install_crate(&semver_checks, &cargo_semver_checks())?;
    if !Need::Hotspot.is_met() {
        fetch_hotspot_parser()?;
    }
    fetch_runtimes()?;
    if !Need::Browsers.is_met() {
        fetch_puppeteer()?;
    }
    for arch in guests.iter().filter(|&&arch| !Need::Guest(arch).is_met()) {
        fetch_guest("--arch", &arch.to_string())?;
    }
    if !Need::NewerGuest.is_met() {
        fetch_guest("--suite", harness::NEWER_SUITE)?;
    }

    for peer in Peer::ALL {
        ensure!(
            peer.find().is_some(),
            "this system's packages have no {peer}: build it, and set {} to its path",
            peer.variable()
        );
    }
    for need in [Need::Root, Need::PerfEvents, Need::Tracepoints] {
        if !need.is_met() {
            println!("some tests still need {}", need.remedy());
        }
    }
    println!("setup is complete");
    Ok(())
}

/// Debian has one version of each.
fn fetch_runtimes() -> Result<()> {
    if capture(Command::new("micromamba").arg("--version")).is_err() {
        println!("the tests of other versions of Python, Java, Go and .NET still need micromamba");
        return Ok(());
    }
    for runtime in Runtime::all().filter(|&runtime| !Need::Runtime(runtime).is_met()) {
        eprintln!("fetching {runtime}");
        let mut create = Command::new("micromamba");
        create.args("create --yes --quiet --channel conda-forge --prefix".split(' '));
        execute(create.arg(runtime.prefix()).args(runtime.packages().split(' ')))?;
    }
    Ok(())
}

/// Debian has no driver for Firefox.
fn fetch_puppeteer() -> Result<()> {
    if capture(Command::new("npm").arg("--version")).is_err() {
        println!("the tests in browsers still need npm");
        return Ok(());
    }
    let mut install = Command::new("npm");
    install.args("install --ignore-scripts --no-audit --no-fund --prefix".split(' '));
    execute(install.arg(harness::puppeteer_prefix()).arg(harness::PUPPETEER))
}

fn fetch_guest(flag: &str, name: &str) -> Result<()> {
    eprintln!("fetching and booting the {name} guest");
    let shared = tempfile::tempdir()?;
    execute(Command::new(script("in-guest")).current_dir(&shared).args([flag, name, "--", "true"]))
}

fn install_crate(words: &str, program: &Path) -> Result<()> {
    if program.is_file() {
        return Ok(());
    }
    let (Some(name), Some(root)) = (program.file_name(), program.ancestors().nth(2)) else {
        bail!("{} is not in a bin folder", program.display());
    };
    let mut install = cargo();
    install.args(["install", "--locked"]).args(words.split(' '));
    install.env("CARGO_PROFILE_DEV_DEBUG", "false");
    execute(install.arg("--bin").arg(name).arg("--root").arg(root))
}

/// The whole package would bring a desktop with it.
fn fetch_hotspot_parser() -> Result<()> {
    const FETCH: &str = r#"apt-get -qq download hotspot && dpkg --extract hotspot_*.deb . &&
        install -D usr/lib/*/libexec/hotspot-perfparser "$0""#;
    let folder = tempfile::tempdir()?;
    execute(Command::new("sh").current_dir(&folder).args(["-c", FETCH]).arg(hotspot_parser()))
}

fn apt_get() -> Command {
    let mut command = Command::new(if Need::Root.is_met() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
