//! How long each call of some functions takes, from a probe on its entry and one on its return.
//! System calls, and any two tracepoints, are timed in the same way.

mod calls;
mod functions;
mod hits;
mod measure;
mod output;
mod span;
mod stack;
mod system_calls;

use perf_session::Session;

use self::calls::Timings;
pub use self::functions::Functions;
use self::functions::Subject;
use self::hits::HitReader;
use self::output::Words;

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
         `perf-cli stat -e {0}`, or time {way}",
        way = way_to_time(.0)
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
    /// No system call has this name, or matches this glob.
    #[error("there is no system call '{name}'{}", suggestion(similar))]
    #[non_exhaustive]
    NoSuchSystemCall {
        /// What was given.
        name: String,
        /// The nearest names.
        similar: Vec<String>,
    },
    /// A tracepoint cannot be found.
    #[error(transparent)]
    Events(#[from] event_spec::Error),
    /// An end of a span is another kind of event, or several events.
    #[error("'{0}' is not one tracepoint or probe; `perf-cli list tracepoint` shows those")]
    NotOneTracepoint(String),
    /// A tracepoint lacks a field that its hits were to be paired by.
    #[error("{event} has no field '{field}' to pair by; it has {}", listed(fields))]
    #[non_exhaustive]
    NoSuchField {
        /// The tracepoint.
        event: String,
        /// What was given.
        field: String,
        /// The fields that it has.
        fields: Vec<String>,
    },
}

fn way_to_time(tracepoint: &str) -> String {
    let prefixes = ["syscalls:sys_enter_", "syscalls:sys_exit_"];
    match prefixes.iter().find_map(|prefix| tracepoint.strip_prefix(prefix)) {
        Some(call) => format!("its system call with `perf-cli latency --syscall {call}`"),
        None => format!(
            "the way from it to the tracepoint that --to names; `perf-cli latency --from \
             {tracepoint} --to {tracepoint}` gives the time between its own hits"
        ),
    }
}

fn suggestion(similar: &[String]) -> String {
    match similar {
        [] => "; give a name as strace shows it, or a glob such as '*read*'".into(),
        _ => format!("; did you mean '{}'?", similar.join("' or '")),
    }
}

fn listed(fields: &[String]) -> String {
    if fields.is_empty() { "none".into() } else { fields.join(", ") }
}

/// The durations of the calls.
#[derive(Debug)]
pub struct Latencies {
    names: Vec<String>,
    /// By function, whether it gets a row.
    is_shown: Vec<bool>,
    words: &'static Words,
    timings: Timings,
    lost: u64,
}

impl Latencies {
    /// Pairs the hits in a session of [`Functions::plan`], until that ends.
    pub fn collect(session: Session, functions: &Functions) -> Result<Self, LatencyError> {
        let mut reader = HitReader::new(functions);
        let summary = session.analyze(&mut reader)?;
        let lost_samples = summary.events.iter().map(|event| event.lost_samples).sum();
        let lost = summary.lost_records.max(lost_samples);
        let words = match functions.subject {
            Subject::Probed { .. } => &Words::FUNCTIONS,
            Subject::SystemCalls(_) => &Words::SYSTEM_CALLS,
            Subject::Span(_) => &Words::SPAN,
        };
        if lost > 0 {
            let Words { hits, calls, subject, .. } = words;
            log::warn!(
                "{lost} {hits} were lost, so some {calls} are missing from the figures. Time \
                 fewer or rarer {subject}s, leave out --slowest, or enlarge the buffers with -m"
            );
        }
        if reader.foreign_hits > 0 {
            log::warn!("the calls of 32-bit programs have other numbers, and are left out");
        }
        let timings = reader.calls.finish();
        let is_shown = (timings.functions.iter().enumerate())
            .map(|(position, tally)| functions.is_always_shown(position) || !tally.is_empty())
            .collect();
        Ok(Self { names: functions.names.clone(), is_shown, words, timings, lost })
    }
}
