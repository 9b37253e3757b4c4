//! `cargo xtask arm64`: our own build counts and samples on the PMU that QEMU emulates.

use anyhow::{Result, ensure};
use harness::{Arch, Need, Scratch, compile};

use crate::cross;
use crate::toolchain::{FOREIGN_TARGET, oldest_rustc};

const COMPILER: &str = "aarch64-linux-gnu-gcc";
const FLAGS: &str = "-O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls";

/// The emulated cycles are nanoseconds. The guest is slow, so the recording is read out here.
const SCRIPT: &str = "
    ./perf-cli stat -x, -o counts.csv -e cycles,cpu_cycles,task-clock -- ./leaf
    ./perf-cli stat -x, -o metric.csv --metric-only -M cycles_frequency -- ./leaf
    ./perf-cli record -q -N -g -e cycles:u -c 5000000 -o perf.data -- ./leaf
";

pub(crate) fn run() -> Result<()> {
    let guest = Need::Guest(Arch::Arm64);
    ensure!(guest.is_met(), "this needs {}", guest.remedy());
    let scratch = Scratch::new();
    scratch.copy_in(cross::build(FOREIGN_TARGET, COMPILER, Some(&oldest_rustc()?))?);
    scratch.copy_in(compile(COMPILER, "leaf.c", FLAGS));
    scratch.guest(Arch::Arm64, SCRIPT).succeeds();

    let numbers = |file: &str| -> Vec<f64> {
        let text = String::from_utf8_lossy(&scratch.read(file)).into_owned();
        text.lines().filter_map(|line| line.split(',').next()?.parse().ok()).collect()
    };
    let is_near_one = |ratio: f64| (0.9..1.1).contains(&ratio);
    let (counts, gigahertz) = (numbers("counts.csv"), numbers("metric.csv"));
    let agree = matches!(counts[..], [generic, named, milliseconds]
        if is_near_one(generic / named) && is_near_one(generic / 1e6 / milliseconds));
    ensure!(agree, "cycles, cpu_cycles and task-clock disagree: {counts:?}");
    ensure!(matches!(gigahertz[..], [figure] if is_near_one(figure)), "{gigahertz:?} GHz is not 1");

    let stacks = scratch.perf_cli("export --format folded -o -").succeeds().stdout;
    let in_leaf: Vec<_> = stacks.lines().filter(|stack| stack.contains(";leaf ")).collect();
    let is_whole = |stack: &&str| stack.contains(";main;caller;leaf ");
    ensure!(
        !in_leaf.is_empty() && in_leaf.iter().all(is_whole),
        "a leaf lacks its caller:\n{stacks}"
    );
    println!("cycles, cpu_cycles and milliseconds: {counts:?}\n{}", in_leaf.join("\n"));
    Ok(())
}
