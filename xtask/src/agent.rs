//! An agent that is watched from outside, for the benchmark and for `cargo xtask soak`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use harness::{Running, Scratch, Signal, workload};

pub(crate) struct WatchedAgent(Running);

impl WatchedAgent {
    /// Starts one on `targets`, with its data set in the scratch folder's `profiles`.
    pub(crate) fn start(
        program: &Path,
        scratch: &Scratch,
        targets: &[&Running],
        flags: &str,
    ) -> Self {
        let pids = Vec::from_iter(targets.iter().map(|target| target.pid().to_string())).join(",");
        let command = scratch.command(program).args(["agent", "-o", "profiles", "-p", &pids]);
        let mut agent = command.words(flags).spawn();
        agent.wait_for_line("sampling at");
        Self(agent)
    }

    /// That of all its threads, ended ones too.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let pid = nix::unistd::Pid::from_raw(self.0.pid() as i32);
        Ok(nix::time::ClockId::pid_cpu_clock_id(pid)?.now()?.into())
    }

    /// A size in its `/proc/PID/status`, such as `VmRSS`.
    pub(crate) fn megabytes(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.pid()))?;
        let size =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        Ok(size.with_context(|| format!("the agent has no {field}"))?.parse::<f64>()? * 1024.0
            / 1e6)
    }

    pub(crate) fn open_files(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.0.pid()))?.count())
    }

    /// Gives its log.
    pub(crate) fn stop(self) -> Result<String> {
        self.0.signal(Signal::SIGTERM);
        let outcome = self.0.wait();
        ensure!(outcome.status.success(), "{outcome}");
        Ok(outcome.stderr)
    }
}

/// Runs `service.c` with these arguments, once it is sent `SIGCONT`.
pub(crate) fn service(scratch: &Scratch, words: &str) -> Running {
    let mut service = scratch.command(workload("service.c")).words(words).spawn();
    service.wait_for_line("ready");
    // It stops itself just after that line.
    std::thread::sleep(Duration::from_millis(200));
    service
}
