//! Which part of the top-down tree holds a program back, and how to find the code behind it.

use event_tables::Metric;

use super::machine::CoreView;
use super::{Metrics, TreeNode, Values};

/// Where a table has no threshold, a share counts from this percentage.
const NOTABLE_SHARE: f64 = 20.0;

/// The outcome of top-down on one kind of core.
#[derive(Clone, Debug)]
pub(crate) struct Bottleneck<'m> {
    pub(crate) core: Option<&'m str>,
    /// The largest notable loss: its metric's name, share and description.
    pub(crate) loss: Option<(&'m str, f64, &'m str)>,
    /// The event whose samples show where that is, or else where the time goes.
    pub(crate) sampled_event: &'m str,
    /// Whether some share of the level has no figure.
    pub(crate) is_partial: bool,
}

impl Metrics {
    pub(crate) fn bottlenecks(&self, values: &Values<'_>) -> Vec<Bottleneck<'_>> {
        let nodes = self.planned.iter().filter(|metric| metric.node.is_some());
        let all: Vec<_> = nodes.filter_map(|metric| values.of(metric)).collect();
        let by_core = all.chunk_by(|a, b| a.metric.core == b.metric.core);
        let measured = by_core.filter(|values| values.iter().any(|value| value.figure.is_ok()));
        let mut bottlenecks = Vec::new();
        for values in measured {
            let losses = values.iter().filter_map(|value| {
                let (share, node) = (*value.figure.as_ref().ok()?, value.metric.node.as_ref()?);
                let is_notable = value.is_notable.unwrap_or(share > NOTABLE_SHARE);
                (is_notable && !node.is_retiring).then_some((value.metric, share, node))
            });
            let worst = losses.max_by(|(_, a, _), (_, b, _)| a.total_cmp(b));
            bottlenecks.push(Bottleneck {
                core: values[0].metric.core.as_deref(),
                loss: worst.map(|(metric, share, node)| (&*metric.name, share, &*node.description)),
                sampled_event: worst.map_or("cycles:P", |(_, _, node)| &node.sampled_event),
                is_partial: values.iter().any(|value| value.figure.is_err()),
            });
        }
        bottlenecks
    }
}

/// A metric that names no event to sample takes one from the nearest above it that does.
pub(super) fn node_of(metric: &Metric, known: &[Metric], view: &CoreView<'_>) -> TreeNode {
    let parent =
        |child: &&Metric| known.iter().find(|other| Some(&other.name) == child.parent.as_ref());
    let lineage: Vec<&Metric> =
        std::iter::successors(Some(metric), parent).take(u8::MAX.into()).collect();
    let is_under = |name: &str| lineage.iter().any(|ancestor| ancestor.name.ends_with(name));
    let named = lineage.iter().flat_map(|ancestor| &ancestor.locate_with).map(String::as_str);
    let generic = is_under("bad_speculation").then_some("branch-misses");
    // At the top, the tables name no event for this, or one that counts every stall.
    let first = generic.filter(|_| metric.parent.is_none());
    let mut candidates = first.into_iter().chain(named).chain(generic).chain(["cycles"]);
    let sampled_event = candidates.find_map(|event| view.spell(event));
    TreeNode {
        description: metric.description.clone(),
        is_retiring: is_under("retiring"),
        sampled_event: sampled_event.unwrap_or_else(|| "cycles:P".to_owned()),
    }
}
