//! Figures that are worked out from counts: which events they need, and their values.

mod bottleneck;
mod machine;
mod packing;
mod plan;
mod ratios;
mod value;

use std::collections::BTreeMap;

use event_tables::Formula;

pub(crate) use self::bottleneck::Bottleneck;
pub(crate) use self::value::{Value, Values};

/// Which metrics to measure, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MetricRequest {
    /// The names of metrics and of groups of them.
    pub names: Vec<String>,
    /// Also this level of the top-down tree, from 1.
    pub top_down_level: Option<u8>,
    /// Whether whole CPUs are counted, and not threads.
    pub is_for_cpus: bool,
    /// Lets each event take its turns on the counters by itself.
    pub no_groups: bool,
    /// Gives each metric events of its own.
    pub no_sharing: bool,
    /// Counts nothing that only a threshold needs.
    pub no_thresholds: bool,
}

/// Metrics whose events are in an [`EventList`](event_spec::EventList), for a
/// [`Printer`](crate::Printer) to show.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    pub(crate) planned: Vec<PlannedMetric>,
    /// The metrics of a group that this machine cannot measure, each with why.
    pub(crate) left_out: Vec<(String, String)>,
}

/// Metrics cannot be measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MetricError {
    /// No metric or group has this name.
    #[error("unknown metric or group '{name}'")]
    #[non_exhaustive]
    Unknown {
        /// As it was written.
        name: String,
        /// The nearest names that exist.
        similar: Vec<String>,
    },
    /// The top-down tree has no such level here.
    #[error("no level {level} of top-down is known for this processor")]
    #[non_exhaustive]
    NoSuchLevel {
        /// What was asked for.
        level: u8,
        /// The deepest that is known, or 0.
        deepest: u8,
    },
    /// A metric's formula is faulty, or needs what the machine lacks.
    #[error("cannot measure {name}: {reason}")]
    #[non_exhaustive]
    Unmeasurable {
        /// The metric.
        name: String,
        /// Why not.
        reason: String,
    },
    /// The tables cannot be read.
    #[error(transparent)]
    Events(#[from] event_spec::Error),
}

#[derive(Clone, Debug)]
pub(crate) struct PlannedMetric {
    pub(crate) name: String,
    pub(crate) unit: String,
    /// The kind of core that it is for, on a hybrid machine.
    pub(crate) core: Option<String>,
    /// Whether it is a percentage of all slots. Deeper in the tree, causes overlap.
    pub(crate) is_share: bool,
    scale: f64,
    formula: Formula,
    threshold: Option<Formula>,
    /// Where the count of each name in those comes from.
    sources: BTreeMap<String, Source>,
    /// Set for a part of the top-down level that was asked for.
    node: Option<TreeNode>,
}

#[derive(Clone, Debug)]
struct Source {
    /// Of the events, as in [`event_spec::Origin`].
    origin: usize,
    /// The one PMU of that origin's that is meant, if not all are.
    pmu: Option<String>,
}

#[derive(Clone, Debug)]
struct TreeNode {
    description: String,
    /// Whether it is a share of the useful work, and so no loss.
    is_retiring: bool,
    /// The event whose samples show its code.
    sampled_event: String,
}
