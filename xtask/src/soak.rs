//! `cargo xtask soak`: an agent's memory must stay flat while processes and files come and go.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use harness::{Profile, SYSTEM_PYTHON, Scratch, Signal, build_perf_cli};

use crate::agent::{self, WatchedAgent};

const READINGS: u32 = 30;
/// Memory may be this much higher in the last third than in the first, as a share and in megabytes.
const ALLOWED_GROWTH: (f64, f64) = (0.1, 2.0);
/// About 150 processes a second, and each hundredth is a new file.
const CHURN: &str = "churn 5000";
/// Each run has functions that no other has.
const PYTHONS: &str = r#"for ((run = 0; ; run++)); do
    "$1" -c "exec('def work_$run(): sum(range(10**6))'); work_$run()"; sleep 1; done"#;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// How long to run
    #[arg(long, default_value_t = 30)]
    minutes: u64,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let (program, scratch) = (build_perf_cli(Profile::Release), Scratch::new());
    let churn = agent::service(&scratch, CHURN);
    let pythons = scratch.shell(PYTHONS).arg(SYSTEM_PYTHON).spawn();
    // At the usual rate, a thread that runs for less than 53 ms is never sampled.
    let agent =
        WatchedAgent::start(&program, &scratch, &[&churn, &pythons], "-F 4999 --interval 2s");
    churn.signal(Signal::SIGCONT);

    let (pause, mut readings) = (Duration::from_secs(60 * flags.minutes) / READINGS, Vec::new());
    println!("| minute | MB | open files |\n| ---: | ---: | ---: |");
    for reading in 1..=READINGS {
        thread::sleep(pause);
        let (minute, megabytes) =
            ((pause * reading).as_secs_f64() / 60.0, agent.megabytes("VmRSS")?);
        println!("| {minute:.1} | {megabytes:.1} | {} |", agent.open_files()?);
        readings.push(megabytes);
    }
    println!("{}", agent.stop()?.lines().last().unwrap_or_default());
    let highest = |third: &[f64]| third.iter().copied().fold(0.0, f64::max);
    let third = readings.len() / 3;
    let (early, late) = (highest(&readings[..third]), highest(&readings[2 * third..]));
    ensure!(
        late <= early * (1.0 + ALLOWED_GROWTH.0) + ALLOWED_GROWTH.1,
        "memory grew from {early:.1} to {late:.1} MB"
    );
    Ok(())
}
