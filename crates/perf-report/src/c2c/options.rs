//! What a report of shared cache lines ranks by, and what it shows.

use perf_session::Recording;

use super::data_source::Counts;
use crate::CallGraph;
use crate::model::FrameDetail;
use crate::options::Style;

/// How a [`SharingReport`](super::SharingReport) is made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SharingOptions {
    /// What ranks the lines. By default that is HITMs, and on arm64 peer snoops.
    pub contention: Option<Contention>,
    /// What tells apart the rows for one offset in a line. By default, the instruction.
    pub coalesce: Vec<Coalesce>,
    /// What each row says about the nodes that it ran on.
    pub node_detail: NodeDetail,
    /// Take each aligned pair of lines as one, as processors that prefetch the other half do.
    pub double_lines: bool,
    /// Also list the lines with little or no contention.
    pub shows_all: bool,
    /// Cut no names short.
    pub full_symbols: bool,
    /// Leave out source lines.
    pub no_source: bool,
    /// How to show each row's stacks: see [`can_show`](Self::can_show).
    pub call_graph: Option<CallGraph>,
}

/// The loads that count as contended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contention {
    /// Those that hit a modified line in another core's cache (HITM).
    Hitm,
    /// The HITMs within a node.
    LocalHitm,
    /// The HITMs between nodes.
    RemoteHitm,
    /// Those that another core's cache served, modified or not.
    Peer,
}

/// What can tell rows apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coalesce {
    /// The process.
    Process,
    /// The thread.
    Thread,
    /// The instruction's address.
    Instruction,
    /// The program or library.
    Dso,
}

/// What a row says about each node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeDetail {
    /// Its number.
    Number,
    /// Also how many of its CPUs took part, and its shares of the contended loads and the stores.
    Shares,
    /// Also which of its CPUs took part.
    Cpus,
}

impl Default for SharingOptions {
    fn default() -> Self {
        Self {
            contention: None,
            coalesce: vec![Coalesce::Instruction],
            node_detail: NodeDetail::Number,
            double_lines: false,
            shows_all: false,
            full_symbols: false,
            no_source: false,
            call_graph: None,
        }
    }
}

impl SharingOptions {
    /// Whether all of `graph` is heeded. Stacks are shown as a whole graph of functions, or not at all.
    pub fn can_show(graph: CallGraph) -> bool {
        matches!(graph.style, Style::Graph | Style::None)
            && graph.detail == FrameDetail::Function
            && graph.limit.is_none()
    }

    pub(super) fn shows_stacks(&self) -> bool {
        self.call_graph.is_none_or(|graph| graph.style != Style::None)
    }

    pub(super) fn shows_source(&self) -> bool {
        !self.no_source && self.coalesce.contains(&Coalesce::Instruction)
    }
}

impl Contention {
    /// Arm's data sources do not say whether a line was modified.
    pub(super) fn usual_in(recording: &Recording) -> Self {
        match recording.metadata.features.arch.as_deref() {
            Some("aarch64" | "arm64") => Self::Peer,
            _ => Self::Hitm,
        }
    }

    pub(super) fn of(self, counts: &Counts) -> u64 {
        match self {
            Self::Hitm => counts.hitm(),
            Self::LocalHitm => counts.local_hitm,
            Self::RemoteHitm => counts.remote_hitm,
            Self::Peer => counts.peer(),
        }
    }
}
