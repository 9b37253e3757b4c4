//! `cargo xtask ppc64el`: our own build places probes under a ppc64le kernel.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Arch, Need, Scratch, compile};

use crate::{capture, cross};

const TARGET: &str = "powerpc64le-unknown-linux-gnu";
const COMPILER: &str = "powerpc64le-linux-gnu-gcc";

/// A direct call enters past the function's start, so a probe there would see only 3 of the 8.
const SCRIPT: &str = r#"
    hits() { ./perf-cli record -q -o perf.data -e "$1" -- ./probed && ./perf-cli script -F event | wc -l; }
    ./perf-cli probe -q -x ./probed with_toc
    echo "with_toc: $(hits probe_probed:with_toc) of 8"
    ./perf-cli probe -q -d with_toc
    echo "its returns: $(hits uretprobe:./probed:with_toc) of 8"
    echo "forks in the kernel: $(hits kprobe:kernel_clone) of 2"
    echo "their returns: $(hits kretprobe:kernel_clone) of 2"
    echo "probes left: $(./perf-cli probe -l | wc -l) of 0"
"#;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A folder with bin/rustc, where the usual Rust lacks the ppc64le library
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let guest = Need::Guest(Arch::Ppc64el);
    ensure!(guest.is_met(), "this needs {}", guest.remedy());
    capture(Command::new(COMPILER).arg("--version"))
        .context("install gcc-powerpc64le-linux-gnu and libc6-dev-ppc64el-cross")?;

    let scratch = Scratch::new();
    let toolchain = flags.toolchain.as_ref().map(std::path::absolute).transpose()?;
    let rustc = toolchain.map(|folder| folder.join("bin/rustc"));
    let built = cross::build(TARGET, COMPILER, rustc.as_deref()).with_context(|| {
        format!("if the library is missing, run `rustup target add {TARGET}` or give --toolchain")
    });
    scratch.copy_in(built?);
    scratch.copy_in(compile(COMPILER, "probed.c", "-O2 -g -pthread"));
    let outcome = scratch.guest(Arch::Ppc64el, SCRIPT).run();
    let is_exact = |line: &&str| {
        let counts = line.split_once(": ").and_then(|(_, counts)| counts.split_once(" of "));
        counts.is_some_and(|(found, expected)| found == expected)
    };
    let exact = outcome.stdout.lines().filter(is_exact).count();
    ensure!(outcome.status.success() && exact == SCRIPT.matches("echo").count(), "{outcome}");
    print!("{}", outcome.stdout);
    Ok(())
}
