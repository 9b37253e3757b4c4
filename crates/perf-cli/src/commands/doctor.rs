//! `perf-cli doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use perf_events::{Diagnosis, Verdict};

pub(crate) fn run() -> anyhow::Result<ExitCode> {
    let checks = Diagnosis::detect().checks();
    let mut out = io::stdout().lock();
    checks.iter().try_for_each(|check| writeln!(out, "{check}"))?;
    let is_blocked = checks.iter().any(|check| check.verdict == Verdict::Blocked);
    Ok(if is_blocked { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
