use code_image::{Likeness, similar_names};

/// The text does not describe events that this machine has.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An eBPF object cannot be used.
    #[error(transparent)]
    Object(#[from] bpf_loader::Error),
    /// The text is malformed.
    #[error("cannot read '{text}': {problem}")]
    Syntax {
        /// The part that is at fault.
        text: String,
        /// What is wrong with it, and what would be right.
        problem: String,
    },
    /// Nothing has this name.
    #[error("unknown {what} '{name}'; {}`perf-cli list` shows the events here", suggest(similar))]
    Unknown {
        /// What was looked for: an event, a tracepoint or a PMU.
        what: &'static str,
        /// The name as it was written.
        name: String,
        /// The nearest names that exist.
        similar: Vec<String>,
    },
    /// A term is not one of the event's.
    #[error("unknown term '{term}' in '{event}'; {}its terms are {}", suggest(similar), known.join(", "))]
    UnknownTerm {
        /// The event as it was written.
        event: String,
        /// The term.
        term: String,
        /// The nearest terms and events of its PMU.
        similar: Vec<String>,
        /// The terms that it takes.
        known: Vec<String>,
    },
    /// perf has this, and we do not.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A filter has no event.
    #[error("a filter applies to the -e before it, and there is none; put it after one")]
    FilterWithoutEvent,
    /// A filter follows an event that cannot take one.
    #[error("the kernel cannot filter '{0}'; give it an -e of its own")]
    NotFilterable(String),
    /// A sample filter names something that samples do not have.
    #[error("unknown term '{term}' in the filter '{filter}'; {}except on tracepoints, the terms are {}", suggest(similar), known.join(", "))]
    UnknownFilterTerm {
        /// The condition as it was written.
        filter: String,
        /// The term.
        term: String,
        /// The nearest terms.
        similar: Vec<String>,
        /// All terms.
        known: Vec<String>,
    },
    /// A sample filter's control group cannot be found.
    #[error(transparent)]
    Cgroup(#[from] perf_events::CgroupError),
    /// There are more control groups than events to pair them with.
    #[error("the cgroup '{0}' has no event; -G pairs its names with the events before it")]
    CgroupWithoutEvent(String),
    /// A probe has no place.
    #[error(transparent)]
    Probe(#[from] probe_resolver::Error),
    /// A probe is in code that the running kernel does not run.
    #[error(
        "{0} is of another architecture or kernel build than this machine runs; `perf-cli probe -D` \
         prints definitions to use where it does run"
    )]
    ForeignCode(String),
    /// Tracepoints cannot be reached.
    #[error(transparent)]
    Tracefs(#[from] tracefs::Error),
    /// A probe has several places, and this kernel cannot make one event of them.
    #[error("before Linux 5.4, one event at the several places of {event} is not supported")]
    #[non_exhaustive]
    SeveralPlaces {
        /// The event's name.
        event: String,
    },
    /// The tables of the processor's events cannot be used.
    #[error(transparent)]
    Tables(#[from] event_tables::Error),
}

impl Error {
    pub(crate) fn syntax(text: &str, problem: impl Into<String>) -> Self {
        Self::Syntax { text: text.to_owned(), problem: problem.into() }
    }

    pub(crate) fn unknown(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = String>,
    ) -> Self {
        Self::Unknown { what, name: name.to_owned(), similar: nearest(name, known) }
    }
}

/// Up to three of `known` that `name` may be a slip for, or the last part of.
#[doc(hidden)]
pub fn nearest(name: &str, known: impl IntoIterator<Item = String>) -> Vec<String> {
    let similar = similar_names(name, known, (name.len() / 3).min(3));
    let Some(&(best @ Likeness::Slips(_), _)) = similar.first() else { return Vec::new() };
    let tied = similar.into_iter().take_while(|(likeness, _)| *likeness == best);
    tied.map(|(_, name)| name).take(3).collect()
}

fn suggest(similar: &[String]) -> String {
    match similar {
        [] => String::new(),
        _ => format!("did you mean '{}'? ", similar.join("' or '")),
    }
}
