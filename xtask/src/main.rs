//! The project's chores, run as `cargo xtask TASK`.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

mod agent;
mod arm64;
mod bench;
mod build_ebpf;
mod cross;
mod dist;
mod installs;
mod mutate;
mod ppc64el;
mod python_layouts;
mod release;
mod rustdoc_json;
mod semver;
mod setup;
mod snapshots;
mod soak;
mod test;
mod toolchain;
mod upstream;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// The project's chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the optional tests need
    Setup(setup::Flags),
    /// Check formatting, lints and documentation, and run the tests
    Test(test::Flags),
    /// Check that api/ and the crates' READMEs match the code, or write them again
    Snapshots(snapshots::Flags),
    /// Check that no library has broken the API of the last release
    Semver(semver::Flags),
    /// Install and run the program and its libraries in each way that a user might
    Installs,
    /// Build a Debian package, a tarball and a static program, and try each
    Dist,
    /// Run perf's own shell tests against perf-cli, in a guest
    UpstreamTests(upstream::Flags),
    /// Time perf-cli beside real perfs, on recordings where their outputs agree
    Bench(bench::Flags),
    /// Check that an agent's memory stays flat while processes come and go
    Soak(soak::Flags),
    /// Compile the built-in eBPF programs and the samples, or your own, with clang
    BuildEbpf(build_ebpf::Flags),
    /// Check the offsets in CPython 3.9 to 3.12 against their headers, or write them again
    PythonLayouts(python_layouts::Flags),
    /// Run perf-cli on damaged recordings, programs, eBPF objects and text
    Mutate(mutate::Flags),
    /// Cross-build perf-cli, and count its probes' hits in a ppc64el guest
    Ppc64el(ppc64el::Flags),
    /// Cross-build perf-cli, and count and sample on the emulated PMU of an arm64 guest
    Arm64,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Setup(flags) => setup::run(&flags),
        Task::Ppc64el(flags) => ppc64el::run(&flags),
        Task::Arm64 => arm64::run(),
        Task::BuildEbpf(flags) => build_ebpf::run(&flags),
        Task::PythonLayouts(flags) => python_layouts::run(&flags),
        Task::Mutate(flags) => mutate::run(&flags),
        Task::Snapshots(flags) => snapshots::run(&flags),
        Task::Semver(flags) => semver::run(&flags),
        Task::Dist => dist::run(),
        Task::Installs => installs::run(),
        Task::UpstreamTests(flags) => upstream::run(&flags),
        Task::Test(flags) => test::run(&flags),
        Task::Soak(flags) => soak::run(&flags),
        Task::Bench(flags) => bench::run(&flags),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs a command, which must succeed, with its output shown.
fn execute(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

/// Runs a command, which must succeed, and returns its standard output.
fn capture(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}):\n{stderr}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
