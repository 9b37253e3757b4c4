//! How long each call of some functions takes, from a probe on its entry and one on its return.

mod calls;
mod functions;
mod hits;
mod measure;
mod output;
mod stack;

use perf_session::Session;

use self::calls::{Calls, Timings};
pub use self::functions::Functions;
use self::hits::HitReader;

/// Functions cannot be timed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LatencyError {
    /// A function cannot be found, or cannot have a return probe.
    #[error(transparent)]
    Resolve(#[from] probe_resolver::Error),
    /// The kernel lacks probes of that kind, or this user may not add them.
    #[error(transparent)]
    Tracefs(#[from] tracefs::Error),
    /// The name is that of a tracepoint.
    #[error(
        "{0} is a tracepoint: it marks a moment, and has no return to time. Count its hits with \
         `perf-cli stat -e {0}`, or time a function around it, such as a system call's wrapper \
         with `perf-cli latency -x libc.so.6 read`"
    )]
    Tracepoint(String),
    /// The kernel's functions cannot be probed.
    #[error(
        "this kernel has no kprobes, so its functions cannot be timed; boot one built with \
         CONFIG_KPROBE_EVENTS, or time a function of a program or library with -x"
    )]
    NoKprobes,
    /// The binary is for another architecture.
    #[error("{0} cannot run on this machine")]
    ForeignCode(String),
    /// The probes cannot be planned.
    #[error(transparent)]
    Plan(#[from] perf_record::Error),
    /// Their hits cannot be read.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
}

/// The durations of the calls.
#[derive(Debug)]
pub struct Latencies {
    names: Vec<String>,
    timings: Timings,
    lost: u64,
}

impl Latencies {
    /// Pairs the hits in a session of [`Functions::plan`], until that ends.
    pub fn collect(session: Session, functions: &Functions) -> Result<Self, LatencyError> {
        let calls = Calls::new(functions.names.len(), functions.slowest);
        let mut reader = HitReader::new(calls, functions.slowest > 0);
        let summary = session.analyze(&mut reader)?;
        let lost_samples = summary.events.iter().map(|event| event.lost_samples).sum();
        let lost = summary.lost_records.max(lost_samples);
        if lost > 0 {
            log::warn!(
                "{lost} probe hits were lost, so some calls are missing from the figures. Time \
                 fewer or rarer functions, leave out --slowest, or enlarge the buffers with -m"
            );
        }
        Ok(Self { names: functions.names.clone(), timings: reader.calls.finish(), lost })
    }
}
