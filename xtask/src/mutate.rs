//! `cargo xtask mutate`: the mutation tests at length. `docs/limits.md` says what they look for.

use std::path::PathBuf;
use std::{env, thread};

use anyhow::{Result, ensure};
use harness::mutation::{Campaign, Family, Tally};
use harness::{Profile, build_perf_cli, cargo, may_run, target_dir};

use crate::execute;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// How many cases to run
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// Another seed does other damage
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    for family in Family::ALL {
        ensure!(may_run("mutate", family.needs()), "this machine cannot make the sound input");
    }
    let (program, findings) = (build()?, target_dir().join("mutate/findings"));
    let campaign = &Campaign { program: &program, seed: flags.seed, findings: &findings };
    let boundary = |index: usize| flags.count * index as u64 / Family::ALL.len() as u64;
    let tallies = thread::scope(|scope| {
        let start = |(index, family)| {
            scope.spawn(move || campaign.run(family, boundary(index)..boundary(index + 1)))
        };
        let threads: Vec<_> = Family::ALL.into_iter().enumerate().map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a family failed"))
            .collect::<Result<Vec<_>>>()
    })?;

    println!("subject          accepted  warned refused  faults  longest  largest");
    for tally in tallies.iter().flatten() {
        let Tally { subject, accepted, warned, refused, findings, longest, largest } = tally;
        let (faults, millis, megabytes) =
            (findings.len(), longest.as_millis(), largest / 1_000_000);
        println!(
            "{subject:16} {accepted:8}{warned:8}{refused:8}{faults:8}{millis:6} ms{megabytes:6} MB"
        );
    }
    let findings: Vec<_> = tallies.iter().flatten().flat_map(|tally| &tally.findings).collect();
    findings.iter().for_each(|finding| println!("{finding}"));
    ensure!(findings.is_empty(), "{} of {} cases ended badly", findings.len(), flags.count);
    println!("No fault in {} cases.", flags.count);
    Ok(())
}

/// Optimised, with overflow checks. A folder of its own spares the benchmark's build.
fn build() -> Result<PathBuf> {
    if env::var_os("PERF_CLI").is_some() {
        return Ok(build_perf_cli(Profile::Release));
    }
    let folder = target_dir().join("mutate");
    execute(
        cargo()
            .args(["build", "--release", "--package=perf-cli", "--target-dir"])
            .arg(&folder)
            .env("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2")
            .env("CARGO_PROFILE_RELEASE_LTO", "off"),
    )?;
    Ok(folder.join("release/perf-cli"))
}
