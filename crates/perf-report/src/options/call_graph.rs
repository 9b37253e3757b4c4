//! How the stacks of a row are shown.

use std::str::FromStr;

use crate::model::FrameDetail;

/// How stacks are shown. It is parsed from the value of perf's `-g`, such as `folded,1,caller`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallGraph {
    pub(crate) style: Style,
    pub(super) threshold: Option<f64>,
    /// The most lines of a tree, or stacks of a list, for one row.
    pub(crate) limit: Option<usize>,
    pub(super) starts_at_caller: Option<bool>,
    pub(crate) value: Value,
    pub(crate) detail: FrameDetail,
    /// Whether the stacks are histories of branches.
    pub(super) has_branches: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Style {
    #[default]
    Graph,
    /// A tree whose shares are of each branch's parent.
    Fractal,
    Flat,
    Folded,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Percent,
    Period,
    Count,
}

/// A word that a [`CallGraph`] cannot hold.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "`{0}` is not supported. Give any of: graph, fractal, flat, folded or none; a least \
     percentage, and after it the most entries; caller or callee; function, srcline or address; \
     branch; percent, period or count"
)]
pub struct UnknownCallGraph(String);

impl FromStr for CallGraph {
    type Err = UnknownCallGraph;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut graph = Self::default();
        for word in text.split(',').map(str::trim) {
            let unknown = || UnknownCallGraph(word.to_owned());
            match word.to_ascii_lowercase().as_str() {
                "graph" => graph.style = Style::Graph,
                "fractal" => graph.style = Style::Fractal,
                "flat" => graph.style = Style::Flat,
                "folded" => graph.style = Style::Folded,
                "none" => graph.style = Style::None,
                "caller" => graph.starts_at_caller = Some(true),
                "callee" => graph.starts_at_caller = Some(false),
                "percent" => graph.value = Value::Percent,
                "period" => graph.value = Value::Period,
                "count" => graph.value = Value::Count,
                "function" => graph.detail = FrameDetail::Function,
                "srcline" => graph.detail = FrameDetail::SourceLine,
                "address" => graph.detail = FrameDetail::Address,
                "branch" => graph.has_branches = true,
                "" => {}
                _ if graph.threshold.is_some() => {
                    graph.limit =
                        Some(word.parse().map_err(|_| unknown())?).filter(|&limit| limit > 0);
                }
                _ => {
                    let share = word.trim_end_matches('%').parse().ok();
                    let share = share.filter(|share| (0.0..=100.0).contains(share));
                    graph.threshold = Some(share.ok_or_else(unknown)?);
                }
            }
        }
        Ok(graph)
    }
}

impl CallGraph {
    /// Whether its frames are lines, addresses or branches, which the browser does not show.
    #[doc(hidden)]
    pub fn divides_functions(self) -> bool {
        self.detail != FrameDetail::Function || self.has_branches
    }

    /// The same, starting from callers, as perf's `-G` asks.
    #[must_use]
    pub fn inverted(self) -> Self {
        Self { starts_at_caller: Some(true), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_in_any_order_and_case() {
        let expected = CallGraph {
            style: Style::Folded,
            threshold: Some(1.5),
            limit: Some(3),
            starts_at_caller: Some(false),
            value: Value::Count,
            detail: FrameDetail::SourceLine,
            has_branches: false,
        };
        assert_eq!("count, 1.5%,Callee,3,FOLDED,srcline".parse::<CallGraph>().unwrap(), expected);
        for bad in ["tree", "graph,101", "nan", "1,2.5"] {
            assert!(bad.parse::<CallGraph>().is_err(), "{bad}");
        }
    }
}
